//! `skillhold mcp`. Standard output carries the protocol and nothing else.

use std::sync::{Arc, mpsc};

use clap::Args;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use super::ReceiptFlags;
use crate::agent::mcp::{McpOptions, McpServer, Transport};
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::cli::{Context, hints};
use crate::handle::Skillhold;

#[derive(Args)]
pub struct Mcp {
    /// Let read_resource read any file of the project, as project:PATH
    #[arg(long)]
    allow_project_files: bool,
    /// Also list skills whose metadata breaks the specification; a strict host then lists none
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
        let receipts = self.receipt.task();
        if receipts.is_some() && !self.receipt.receipt {
            return Err(Error::input("a server has no use for a task without receipts").hint("add --receipt"));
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
            context.ui.status("Serving MCP on standard input; an agent's host normally starts this");
        }
        std::thread::scope(|scope| {
            scope.spawn(|| noted.into_iter().for_each(|(level, text)| context.ui.note(level, &text)));
            serve(server)
        })
    }
}

fn serve(server: McpServer) -> Result<()> {
    let failure = |error: &dyn std::fmt::Display| {
        Error::io(format!("the MCP connection failed: {error}")).hint("check how the host starts `skillhold mcp`")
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
