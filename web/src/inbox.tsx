import { Asks } from "./ask";
import { Icon, IconLink } from "./icons";
import { asks, sessions } from "./overview";

export const Inbox = () => (
  <>
    <header class="bar">
      <span class="narrow">
        <IconLink icon="back" label="All sessions" href="#/" />
      </span>
      <h1 class="heading">Inbox</h1>
    </header>
    <div class="scroller">
      <div class="column">
        <Asks asks={asks.value} namesSession />
        {sessions.value && asks.value.length === 0 && (
          <div class="empty">
            <Icon name="inbox" />
            <strong>Nothing needs an answer</strong>
            <p>Approvals and questions from every session appear here.</p>
          </div>
        )}
      </div>
    </div>
  </>
);
