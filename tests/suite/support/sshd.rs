//! A real sshd on loopback, with keys of its own, that serves the sandbox's remotes.

use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};

use super::{Sandbox, TestRepo};

pub struct Sshd {
    port: u16,
    home: TestRepo,
}

impl Sshd {
    /// It accepts the key `good`, and not the key `bad`.
    pub fn start(sandbox: &Sandbox) -> Sshd {
        let program = which::which("sshd").or_else(|_| which::which("/usr/sbin/sshd"));
        let program = program.expect("these tests need sshd; scripts/test installs it");
        // Only an sshd that runs as root wants this folder, and only root can make it.
        let _ = std::fs::create_dir_all("/run/sshd");
        let home = sandbox.repo("ssh");
        home.shell("for key in host good bad; do ssh-keygen -q -t ed25519 -N '' -f $key; done")
            .exits(0);
        let (at, root) = (home.folder.display(), sandbox.path(""));
        let settings = format!(
            "HostKey {at}/host\nAuthorizedKeysFile {at}/good.pub\nStrictModes no\nUsePAM no\n\
             AuthenticationMethods publickey\nDisableForwarding yes\nAcceptEnv GIT_PROTOCOL\n\
             SetEnv HOME={} GIT_CONFIG_NOSYSTEM=1\n",
            root.display()
        );
        home.write("sshd_config", settings);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        home.write("known_hosts", format!("[127.0.0.1]:{port} {}", home.read("host.pub")));
        let folder = home.folder.clone();
        // One sshd per connection, as under inetd: no port to race for, and no daemon to end.
        std::thread::spawn(move || {
            for socket in listener.incoming().map(|socket| OwnedFd::from(socket.unwrap())) {
                let mut sshd = Command::new(&program);
                sshd.args(["-i", "-e", "-f"]).arg(folder.join("sshd_config")).stderr(Stdio::null());
                sshd.stdin(socket.try_clone().unwrap()).stdout(socket);
                std::thread::spawn(move || sshd.status());
            }
        });
        sandbox.set_env("GIT_ALLOW_PROTOCOL", "file:ssh");
        Sshd { port, home }
    }

    pub fn url(&self, remote: &TestRepo) -> String {
        format!("ssh://127.0.0.1:{}{}", self.port, remote.folder.display())
    }

    /// An ssh command that offers this key alone.
    pub fn client(&self, key: &str) -> String {
        let at = self.home.folder.display();
        format!(
            "ssh -F /dev/null -i {at}/{key} -o IdentitiesOnly=yes -o UserKnownHostsFile={at}/known_hosts"
        )
    }

    pub fn forget_host_key(&self) {
        self.home.write("known_hosts", "");
    }
}
