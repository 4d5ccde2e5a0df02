//! Publishing to mirrors, and restoring from them: nginx, and Docker's registry with a password.

use std::panic::{UnwindSafe, catch_unwind};
use std::rc::Rc;

use super::Who::{FromGit, Ours};
use super::archives::fill_store;
use super::{Scope, Task};
use crate::Result;
use crate::call::Call;
use crate::job::Job;
use crate::mirror_servers::{PASSWORD, Server};
use crate::place::Place;
use crate::subject::Subject;
use crate::support::Sandbox;

pub const TASKS: &[Task] = &[
    Task::new("export folder", &[(Ours, export_folder)]),
    Task::new("restore from mirror", &[(Ours, restore_static), (FromGit, restore_from_git)]),
    Task::new("export to registry", &[(Ours, push)]).on(Scope::Compared),
    Task::new("restore from registry", &[(Ours, pull)]).on(Scope::Compared),
];

/// The tests' servers panic when they cannot start, which here must fail only one row.
fn start(name: &str, server: impl FnOnce() -> Server + UnwindSafe) -> Result<Server> {
    Ok(catch_unwind(server).map_err(|_| format!("cannot start {name}"))?)
}

/// Checks that `sync` restores an empty store.
fn check_restores(subject: &Subject, sync: impl FnOnce(&Place) -> Call) -> Result<()> {
    let mut job = fill_store(subject, sync)?;
    job.prepare()?;
    job.run(false).and_then(|ran| job.check(&ran))
}

fn export_folder(subject: &Subject) -> Result<Job<'_>> {
    let place = subject.place()?;
    let folder = place.path("mirror");
    Ok(Job::of(subject.pinned()?.skillhold("export").arg(&folder)).in_empty(&place).checked(move |_| {
        check_restores(subject, |site| site.skillhold("sync --locked --offline --from").arg(&folder))
    }))
}

fn restore_from_git(subject: &Subject) -> Result<Job<'_>> {
    fill_store(subject, |place| place.skillhold("sync --locked"))
}

fn restore_static(subject: &Subject) -> Result<Job<'_>> {
    let folder = subject.pinned()?.path("mirror");
    subject.pinned()?.skillhold("export mirror").run()?;
    let nginx = start("nginx", || Server::nginx(&folder))?;
    let sync = format!("sync --locked --from http://127.0.0.1:{}", subject.lab.relay(nginx.port));
    Ok(fill_store(subject, |place| place.skillhold(&sync))?.keeping(nginx))
}

struct Registry {
    server: Server,
    user: Sandbox,
}

impl Registry {
    fn start(subject: &Subject) -> Result<Self> {
        let (mut server, user) = (start("docker-registry", Server::registry)?, Sandbox::new());
        // A login is for the address that the client uses, which is the relay's.
        server.port = subject.lab.relay(server.port);
        server.log_in(&user, PASSWORD);
        Ok(Self { server, user })
    }

    /// Ours, logged in, with a repository of the registry after `args`.
    fn call(&self, place: &Place, args: &str, repository: usize) -> Call {
        let call = place.skillhold(&format!("{args} oci://127.0.0.1:{}/packs-{repository}", self.server.port));
        call.env("DOCKER_CONFIG", self.user.home().join(".docker"))
    }
}

/// Each run pushes to a new repository, since a second export sends nothing.
fn push(subject: &Subject) -> Result<Job<'_>> {
    let (registry, pinned) = (Rc::new(Registry::start(subject)?), subject.pinned()?);
    let (target, mut pushes) = (Rc::clone(&registry), 0);
    let push = move || {
        pushes += 1;
        target.call(&pinned, "export", pushes)
    };
    Ok(Job::of_each(push)
        .checked(move |_| check_restores(subject, |site| registry.call(site, "sync --locked --from", 1))))
}

fn pull(subject: &Subject) -> Result<Job<'_>> {
    let registry = Registry::start(subject)?;
    registry.call(&subject.pinned()?, "export", 1).run()?;
    Ok(fill_store(subject, |place| registry.call(place, "sync --locked --from", 1))?.keeping(registry))
}
