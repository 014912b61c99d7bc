//! Writes that fail for want of space. A limit on file size stands in for the disk, since any user may set one.

use crate::support::World;

#[test]
fn whichever_write_runs_out_of_space_the_bump_is_whole_or_absent() {
    let world = World::new();
    world.move_upstream();
    let (engine, before) = (&world.engine, world.engine.state());
    let mut failures = 0;
    for blocks in 0.. {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" bump hrx");
        let mut shell = world.sandbox.command("sh", &engine.folder);
        let run = world.sandbox.finished(
            shell.args(["-c", &script, env!("CARGO_BIN_EXE_onebit-pins")]).output().unwrap(),
        );
        if run.code == Some(0) {
            break;
        }
        run.exits(2).says("error:");
        assert_eq!(engine.state(), before, "with files of at most {blocks} blocks");
        failures += 1;
        assert!(failures < 100);
    }
    assert!(failures > 2);
    assert_eq!(engine.pin(World::LLAMA), world.llama.head());
    assert_eq!(engine.git("status --porcelain"), "");
    engine.run("registry build --check").exits(0);
}
