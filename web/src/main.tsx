import { signal } from "@preact/signals";
import { render } from "preact";
import { notify, startAlerts } from "./alerts";
import { connect, link, stayConnected } from "./connection";
import { CurrentDialog, Field, openDialog } from "./dialog";
import { Folder } from "./diff";
import { messageOf } from "./format";
import { NewSession } from "./forms";
import { Inbox } from "./inbox";
import { findSession, followOverview, sessions } from "./overview";
import { signIn } from "./pass";
import { route } from "./route";
import { Search } from "./search";
import { DiffView, SessionView } from "./session";
import { Sidebar } from "./sidebar";
import { report, Toast } from "./toast";

const refusal = signal("");

async function enter(token: string) {
  try {
    await signIn(token);
    refusal.value = "";
    connect();
  } catch (error) {
    refusal.value = messageOf(error);
  }
}

/** The token leaves the address at once, so that it is not bookmarked or shared with it. */
async function enterByLink() {
  const { hash } = location;
  if (!hash.startsWith("#token=")) return;
  history.replaceState(null, "", "/");
  await enter(hash);
}

function SignIn() {
  function submit(event: SubmitEvent) {
    event.preventDefault();
    void enter(String(new FormData(event.target as HTMLFormElement).get("token")));
  }
  return (
    <main class="sign-in">
      <form onSubmit={submit}>
        <img src="/icon.svg" alt="" width={48} height={48} />
        <h1>Sign in to berth</h1>
        <p class="note">
          Open the link that <code>berth web</code> prints, or paste it here.
        </p>
        <Field label="Link or token">
          <input name="token" type="password" autocomplete="off" required />
        </Field>
        {refusal.value && (
          <p class="error" role="alert">
            {refusal.value}
          </p>
        )}
        <button class="primary">Sign in</button>
      </form>
    </main>
  );
}

function View() {
  const { view, session: id, seq } = route.value;
  if (view === "search") return <Search />;
  if (view !== "session" && view !== "diff") return <Inbox />;
  const session = findSession(id);
  if (!session) {
    return sessions.value ? (
      <p class="empty">
        This session no longer exists. <a href="#/">See the others</a>
      </p>
    ) : null;
  }
  return (
    <Folder.Provider value={session.cwd}>
      {view === "diff" ? (
        <DiffView key={id} session={session} />
      ) : (
        <SessionView key={id} session={session} seq={seq} />
      )}
    </Folder.Provider>
  );
}

function Page() {
  if (link.value === "signed out") return <SignIn />;
  return (
    <>
      <div role="status">
        {link.value === "offline" && <p class="offline">Offline. Reconnecting…</p>}
      </div>
      <div class={route.value.view ? "panes" : "panes at-home"}>
        <Sidebar />
        <main>
          <View />
        </main>
      </div>
      <CurrentDialog />
      <Toast />
    </>
  );
}

function onShortcut(event: KeyboardEvent) {
  const isTyping = (event.target as Element).closest("input, textarea, select, dialog");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || link.value !== "online") return;
  if (event.key === "/") location.hash = "#/search";
  else if (event.key === "i") location.hash = "#/inbox";
  else if (event.key === "n") openDialog(<NewSession />);
  else return;
  event.preventDefault();
}

render(<Page />, document.body);
addEventListener("keydown", onShortcut);
addEventListener("hashchange", enterByLink);
startAlerts();
void enterByLink().then(stayConnected);
followOverview((event) => void notify(event).catch(report)).catch(report);
