//! Private remotes over SSH and with a token, on real servers.

use crate::support::github::{GitHub, Hosted, basic};
use crate::support::{Private, Sshd, World};

const GPU_KERNELS_URL: &str = "git@github.com:1bit-MONSTER/gpu-kernels.git";

#[test]
fn a_private_bump_fetches_and_pushes_over_ssh_with_the_trees_own_key() {
    let world = World::new();
    let (sshd, private) = (Sshd::start(&world.sandbox), Private::new(&world));
    let tree = &private.tree;
    tree.replace(".gitmodules", &private.llama.url, &sshd.url(&private.llama));
    tree.commit("Use SSH");
    // The tree's own remote needs the key too, so a command that is run in it withholds nothing.
    tree.git(&format!("config remote.origin.url {}", sshd.url(&private.origin)));
    world.move_upstream();

    tree.git(&format!("config core.sshCommand '{}'", sshd.client("bad")));
    tree.run_in_vain("bump hrx", 2).says("Permission denied");
    tree.git(&format!("config core.sshCommand '{}'", sshd.client("good")));
    world.engine.run("status --private ../gpu-kernels").exits(0);
    world.engine.run("bump hrx --private ../gpu-kernels").exits(0);
    assert_eq!(tree.pin(Private::LLAMA), private.llama.head());
    assert_eq!(private.llama.git("rev-parse HEAD^2"), world.llama.head());

    sshd.forget_host_key();
    tree.run_in_vain("fork sync llama", 2).says("Host key verification failed");
}

#[test]
fn the_file_pin_moves_over_ssh_and_a_refused_key_is_not_checked_here() {
    let world = World::new();
    let (sshd, remote) = (Sshd::start(&world.sandbox), world.sandbox.remote("kernels"));
    remote.write("addons/hip-hrx/CMakeLists.txt", "");
    remote.commit("first");
    world.pin_gpu_kernels(&remote, "path=addons/hip-hrx\nrequire=CMakeLists.txt\n");
    world.engine.replace("pins.toml", GPU_KERNELS_URL, &sshd.url(&remote));
    let tip = remote.change("second");

    world.sandbox.set_env("GIT_SSH_COMMAND", &sshd.client("bad"));
    world.engine.run_in_vain("bump gpu-kernels", 0).says("not checked here");
    world.sandbox.set_env("GIT_SSH_COMMAND", &sshd.client("good"));
    world.engine.run("bump gpu-kernels").exits(0);
    assert!(world.engine.read(Private::CONFIG).contains(&format!("sha={tip}")));
}

#[test]
fn a_token_fetches_and_pushes_and_is_written_nowhere() {
    let hosted = Hosted::on(GitHub::enterprise);
    let private = Private::new(&hosted);
    let server = format!("{}/private/", hosted.github.url);
    private.tree.replace(".gitmodules", "https://example.test/private/", &server);
    private.tree.commit("Use the server");
    hosted.move_upstream();

    let bump = |token: &str| {
        let line = "-C ../gpu-kernels bump hrx -v";
        hosted.run_with(&[("HRX_BUMP_TOKEN", token)], line)
    };
    bump("").exits(2).says("cannot fetch");
    bump(GitHub::READ_TOKEN).exits(2).says("may not write to").never_says(GitHub::READ_TOKEN);
    hosted.engine.run("bump hrx --private ../gpu-kernels").exits(0);
    assert_eq!(private.tree.pin(Private::LLAMA), private.llama.head());
    assert_eq!(private.llama.git("rev-parse HEAD^2"), hosted.llama.head());
    let search = format!("grep -rl -e {} -e '{}' ..", GitHub::BOT_TOKEN, basic(GitHub::BOT_TOKEN));
    hosted.engine.shell(&search).exits(1);
}

#[test]
fn in_actions_the_token_stands_in_for_a_key() {
    let hosted = Hosted::on(GitHub::enterprise);
    let remote = hosted.sandbox.remote("private/kernels");
    remote.change("first");
    hosted.pin_gpu_kernels(&remote, "");
    hosted.engine.replace("pins.toml", GPU_KERNELS_URL, "git@127.0.0.1:private/kernels.git");
    let tip = remote.change("second");
    hosted.run_with(&[("GITHUB_ACTIONS", "true")], "bump gpu-kernels").exits(0).says("committed");
    assert!(hosted.engine.read(Private::CONFIG).contains(&format!("sha={tip}")));
}
