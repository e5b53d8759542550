// Another machine: a second installation behind a real sshd on loopback. The sshd runs as a user of
// its own, so it needs no privilege and reads nobody's real home.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { Berth, BIN } from "./berth.mjs";
import { scenario } from "./scenario.mjs";

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

async function startSshd(far) {
  const folder = far.folder("ssh");
  const file = (name, text) => (fs.writeFileSync(join(folder, name), text), join(folder, name));
  const key = join(folder, "key");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "test", "-f", key]);
  const probe = createServer();
  const port = await listen(probe);
  await once(probe.close(), "close");
  const config = file(
    "config",
    `ListenAddress 127.0.0.1:${port}
HostKey ${key}
AuthorizedKeysFile ${key}.pub
StrictModes no
PidFile none
SetEnv BERTH_HOME=${far.home} PATH=${BIN}:/usr/bin:/bin MACHINE=far`,
  );
  const env = {
    LD_PRELOAD: "libnss_wrapper.so",
    NSS_WRAPPER_PASSWD: file("passwd", `far:*x:1000:1000::${far.env.HOME}:/bin/sh\n`),
    NSS_WRAPPER_GROUP: file("group", "far:x:1000:\n"),
  };
  const args = ["--map-user=1000", "--map-group=1000", "/usr/sbin/sshd", "-D", "-e", "-f", config];
  const sshd = far.spawn(args, { program: "/usr/bin/unshare", env });
  await sshd.prints("listening");
  return { sshd, port, key };
}

/** `body({berth, far, link})`. `far` is the host `box`. `link.state` is "up", "down" or "silent". */
export function withFarMachine(name, body) {
  scenario(name, async (berth) => {
    const far = new Berth();
    const sockets = new Set();
    const link = { state: "up", cut: () => sockets.forEach((socket) => socket.destroy()) };
    const relay = createServer();
    try {
      await far.connect();
      const { sshd, port, key } = await startSshd(far);
      relay.on("connection", (near) => {
        sockets.add(near.on("error", () => near.destroy()));
        if (link.state === "down") near.destroy();
        if (link.state !== "up") return;
        const other = connect(port, "127.0.0.1").on("error", () => near.destroy());
        sockets.add(other);
        near.pipe(other).pipe(near);
      });
      const options = [
        `Port=${await listen(relay)}`,
        `IdentityFile=${key}`,
        "IdentitiesOnly=yes",
        "IdentityAgent=none",
        "StrictHostKeyChecking=no",
        "UserKnownHostsFile=/dev/null",
        "LogLevel=ERROR",
      ];
      // As for a host that opens tmux at each login.
      const config = join(berth.root, "ssh_config");
      fs.writeFileSync(config, "RemoteCommand false\nRequestTTY yes\n");
      const ssh = ["ssh", "-F", config, ...options.map((option) => `-o${option}`), "far@127.0.0.1"];
      berth.configure("hosts.box", { ssh });
      await body({ berth, far, link });
      link.cut();
      sshd.kill();
      await far.verify();
    } finally {
      link.cut();
      relay.close();
      await far.destroy();
    }
  });
}
