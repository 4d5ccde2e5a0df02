//! `skillhold mcp`. Standard output carries the protocol and nothing else.

use std::sync::{Arc, mpsc};

use clap::Args;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use serde_json::json;

use super::ReceiptFlags;
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::cli::{Context, hints};
use crate::handle::Skillhold;
use crate::mcp::{HOSTS, Host, McpOptions, McpServer, Transport};

#[derive(Args)]
pub struct Mcp {
    /// Add this server to the project's settings for each detected agent
    #[arg(long, conflicts_with_all = ["allow_project_files", "receipt", "task_id"])]
    install: bool,
    /// Install it for these agents instead
    #[arg(short, long = "agent", value_name = "AGENT", value_delimiter = ',', requires = "install")]
    agents: Vec<String>,
    /// Let read_resource read any file of the project, as project:PATH
    #[arg(long)]
    allow_project_files: bool,
    /// Also list skills with invalid metadata; a strict client may then reject the whole list
    #[arg(long, env = "SKILLHOLD_LENIENT", hide_env = true, value_parser = clap::builder::FalseyValueParser::new())]
    lenient: bool,
    #[command(flatten)]
    receipt: ReceiptFlags,
}

/// Hands notes to a thread, so that a host which never reads stderr cannot stall a reply.
struct Notes(mpsc::SyncSender<(Level, String)>);

impl Observer for Notes {
    fn note(&self, level: Level, text: &str) {
        let _ = self.0.try_send((level, text.to_owned()));
    }

    fn suggest(&self, remedy: &Remedy) {
        self.note(Level::Hint, &hints::words(remedy));
    }
}

impl Mcp {
    pub fn run(self, context: &Context) -> Result<()> {
        if self.install {
            return install(&self.agents, context);
        }
        let receipts = self.receipt.task();
        if receipts.is_some() && !self.receipt.receipt {
            return Err(Error::input("`mcp` uses --task-id and --stage only to write receipts").hint("add --receipt"));
        }
        let options = McpOptions {
            receipts,
            project_files: self.allow_project_files,
            lenient: self.lenient,
            describe_remedy: Some(hints::words),
        };
        let (notes, noted) = mpsc::sync_channel(1024);
        let server =
            McpServer::new(Skillhold::new(context.settings()?)?.with_observer(Arc::new(Notes(notes))), options);
        if context.ui.interactive() {
            context.ui.status(
                "Serving MCP on standard input and output. An agent normally starts this command; see --install",
            );
        }
        std::thread::scope(|scope| {
            scope.spawn(|| noted.into_iter().for_each(|(level, text)| context.ui.note(level, &text)));
            serve(server)
        })
    }
}

fn install(named: &[String], context: &Context) -> Result<()> {
    let (is_json, project) = (context.wants_json()?, context.project()?);
    if project.settings.global.is_some() {
        return Err(Error::input("--install writes only a project's settings")
            .hint("to serve your global packs, set your agent's MCP command to `skillhold mcp -g`"));
    }
    project.require()?;
    let mut hosts = named.iter().map(|name| Host::named(name)).collect::<Result<Vec<_>>>()?;
    if hosts.is_empty() {
        let programs: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        hosts.extend(HOSTS.iter().filter(|host| host.is_found(&project, &programs)));
    }
    if hosts.is_empty() {
        let known = text::some_of(HOSTS.iter().map(|host| host.name), HOSTS.len());
        return Err(
            Error::input("found no agent to install the server for").hint(format!("name one with --agent: {known}"))
        );
    }
    let (mut done, mut failures) = (Vec::new(), Vec::new());
    for host in hosts {
        let Ok(changed) = host.install(&project).map_err(|error| failures.push(error)) else { continue };
        let what = if changed { "added the server to" } else { "the server is already in" };
        let catch = if host.needs_trust { ", which it reads once you trust the directory" } else { "" };
        context.ui.status(&format!("{}: {what} {}{catch}", host.title, host.file_in(&project)));
        done.push(json!({ "agent": host.name, "path": host.file_in(&project), "changed": changed }));
    }
    if let Some(last) = failures.pop() {
        failures.iter().for_each(|error| context.ui.problem(&error.to_string()));
        return Err(last);
    }
    if is_json { context.print_json(&json!({ "agents": done })) } else { Ok(()) }
}

fn serve(server: McpServer) -> Result<()> {
    let failure = |error: &dyn std::fmt::Display| {
        Error::io(format!("the MCP connection failed: {error}")).hint("check how your agent starts `skillhold mcp`")
    };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| failure(&error))?;
    runtime.block_on(async {
        let transport = Transport::new(std::io::stdin(), std::io::stdout()).map_err(|error| failure(&error))?;
        match server.serve(transport).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|error| failure(&error)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failure(&error)),
        }
    })
}
