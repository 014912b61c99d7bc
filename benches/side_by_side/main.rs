//! Times jobs against what they replace, and shows how they grow to ten times the size.
//! docs/reference/performance.md has the method.

mod growth;
mod jobs;
mod lab;
mod llama;
#[path = "../measure/mod.rs"]
mod measure;
mod server;

use lab::Lab;
use llama::Llama;
use measure::Result;

const USAGE: &str =
    "usage: cargo bench --bench side_by_side -- [LLAMA_CPP_CLONE [OLD NEW]] [--only JOB]...
jobs: registry, bump, impact, archive, check-pins, status, models, json, one-file, tags, commits, submodules, architectures, cells";

enum Job {
    OnLlama(fn(&Lab, &Llama) -> Result<()>),
    Generated(fn(&Lab) -> Result<()>),
}

const JOBS: [(&str, Job); 14] = [
    ("registry", Job::OnLlama(jobs::registry)),
    ("bump", Job::OnLlama(jobs::bump)),
    ("impact", Job::OnLlama(jobs::impact)),
    ("archive", Job::OnLlama(jobs::archive)),
    ("check-pins", Job::OnLlama(jobs::check_pins)),
    ("status", Job::Generated(jobs::status)),
    ("models", Job::Generated(jobs::models)),
    ("json", Job::Generated(jobs::json)),
    ("one-file", Job::Generated(jobs::one_file)),
    ("tags", Job::Generated(jobs::tags)),
    ("commits", Job::Generated(growth::commits)),
    ("submodules", Job::Generated(growth::submodules)),
    ("architectures", Job::Generated(growth::architectures)),
    ("cells", Job::Generated(growth::cells)),
];

fn main() {
    if let Err(error) = run() {
        eprintln!("{error}");
        std::process::exit(2);
    }
}

fn run() -> Result<()> {
    let (mut arguments, mut operands, mut only) =
        (measure::arguments().into_iter(), vec![], vec![]);
    while let Some(argument) = arguments.next() {
        match &*argument {
            "--only" => only.push(arguments.next().ok_or(USAGE)?),
            _ => operands.push(argument),
        }
    }
    let llama = match &operands[..] {
        // A plain `cargo bench` or `cargo test --all-targets` gets here.
        [] if only.is_empty() => {
            eprintln!("{USAGE}");
            return Ok(());
        }
        [] => None,
        [clone] => Some((clone, "HEAD~300", "HEAD")),
        [clone, old, new] => Some((clone, &**old, &**new)),
        _ => return Err(USAGE.into()),
    };
    if let Some(unknown) = only.iter().find(|it| JOBS.iter().all(|(name, _)| name != it)) {
        return Err(format!("there is no job `{unknown}`\n{USAGE}").into());
    }
    for (name, job) in JOBS {
        if only.is_empty() || only.iter().any(|it| it == name) {
            let lab = Lab::new()?;
            match job {
                Job::OnLlama(job) => {
                    let (clone, old, new) = llama.ok_or(USAGE)?;
                    job(&lab, &Llama::serve(&lab, clone.as_ref(), old, new)?)?;
                }
                Job::Generated(job) => job(&lab)?,
            }
        }
    }
    Ok(())
}
