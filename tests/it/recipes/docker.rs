//! The Dockerfile, followed line by line with a folder in place of `/opt`.

use std::fs;

use super::read;
use super::team::{SELF_APPROVED, Team, sh, shell};
use crate::support::{Run, Sandbox, write};

/// The scripts that build the image and that start it.
fn scripts(machine: &Sandbox) -> [String; 2] {
    let root = machine.root.display();
    let start = format!("unset SKILLHOLD_STORE; PATH='{}'; umask 022\n", std::env::var("PATH").unwrap());
    let (mut build, mut run) = (start.clone(), start);
    let mut user = String::new();
    let text = read("recipes/Dockerfile").replace("/opt/", &format!("{root}/opt/"));
    for (verb, rest) in text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' ')) {
        match verb {
            "FROM" => {}
            "ENV" => [&mut build, &mut run].into_iter().for_each(|script| *script += &format!("export {rest}\n")),
            "WORKDIR" => {
                build += &format!("mkdir -p {rest}; cd {rest}\n");
                run += &format!("cd {rest}\n");
            }
            "COPY" => {
                let rest = rest.strip_prefix("--from=").map_or(format!("project {rest}"), str::to_owned);
                let [context, sources @ .., to] = &rest.split(' ').collect::<Vec<_>>()[..] else { panic!("{rest}") };
                for source in sources.iter().map(|source| machine.root.join(context).join(source)) {
                    let contents = if source.is_dir() { "/." } else { "" };
                    build += &format!("mkdir -p {to}; cp -rL {}{contents} {to}\n", source.display());
                }
            }
            "RUN" => build += &format!("sh -c {}\n", shlex::try_quote(rest).unwrap()),
            "USER" => user = format!("setpriv --clear-groups --reuid {}", rest.replace(':', " --regid ")),
            "CMD" => {
                let command = serde_json::from_str::<Vec<String>>(rest).unwrap().join(" ");
                run += &format!("if [ $EUID = 0 ]; then {user} {command}; else {command}; fi\n");
            }
            _ => panic!("this test cannot follow {verb}"),
        }
    }
    [build, run]
}

fn with_contexts(team: &Team, branch: &str) -> Sandbox {
    let machine = team.clone_of(branch);
    write(&machine.root.join("policy/policy.toml"), "[policy]\nsigners = 'allowed_signers'\n");
    write(&machine.root.join("policy/allowed_signers"), team.ann.read("allowed_signers"));
    fs::create_dir(machine.root.join("skillhold")).unwrap();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_skillhold"), machine.root.join("skillhold/skillhold")).unwrap();
    sh(&machine, "chmod a+rx ..");
    machine
}

#[test]
#[ignore = "needs OpenSSH"]
fn the_image_serves_reviewed_skills_with_no_upstream_and_is_not_built_with_others() {
    let mut team = Team::reviewed();
    team.publish();
    team.propose(SELF_APPROVED);
    let refused = with_contexts(&team, "proposal");
    Run::of(&mut shell(&refused, &scripts(&refused)[0])).exits(4).varies_but_says("writing-plans is refused");

    let machine = with_contexts(&team, "main");
    let [build, run] = scripts(&machine);
    sh(&machine, &build).prints("Verified 2 skills");
    team.lose_upstream();
    sh(&machine, &run).prints("Verified 2 skills, 2 copies");
}
