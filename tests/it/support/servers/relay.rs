//! A TCP relay to a loopback port, which counts traffic and can spoil it.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::listener::Listener;

/// What happens to a connection after this many bytes from the server.
#[derive(Debug, Clone, Copy)]
pub enum Fault {
    /// It is closed.
    Cut(u64),
    /// It stays open and silent.
    Stall(u64),
    /// It pauses this long after every so many bytes.
    Trickle(u64, Duration),
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Traffic {
    pub connections: u64,
    /// How often the server spoke after the client had.
    pub round_trips: u64,
    /// Bytes from the client, and to it.
    pub sent: u64,
    pub received: u64,
}

#[derive(Default)]
struct Shared {
    traffic: Traffic,
    faults: VecDeque<Fault>,
    delay: Duration,
}

pub struct Relay {
    listener: Listener,
    shared: Arc<Mutex<Shared>>,
}

impl Relay {
    pub fn start(port: u16) -> Self {
        Self::new(port, false)
    }

    /// An HTTP proxy that takes every CONNECT to `port`, whichever host it names.
    pub fn http_proxy(port: u16) -> Self {
        Self::new(port, true)
    }

    fn new(port: u16, is_proxy: bool) -> Self {
        let shared = Arc::new(Mutex::new(Shared::default()));
        let state = Arc::clone(&shared);
        let listener = Listener::start(move |mut client| {
            let (mut head, mut byte) = (Vec::new(), [0]);
            while is_proxy && !head.ends_with(b"\r\n\r\n") && client.read_exact(&mut byte).is_ok() {
                head.extend(byte);
            }
            if is_proxy {
                let _ = client.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
            }
            if let Ok(server) = TcpStream::connect(("127.0.0.1", port)) {
                relay(&client, &server, &state);
            }
        });
        Self { listener, shared }
    }

    pub fn port(&self) -> u16 {
        self.listener.port
    }

    /// `url`, which names a loopback port, by way of this relay.
    pub fn reroute(&self, url: &str) -> String {
        let (start, rest) = url.split_once("127.0.0.1:").unwrap();
        format!("{start}127.0.0.1:{}{}", self.port(), rest.trim_start_matches(|c: char| c.is_ascii_digit()))
    }

    /// Sets the faults of the next connections, one each.
    pub fn spoil(&self, faults: impl IntoIterator<Item = Fault>) {
        self.shared.lock().unwrap().faults = faults.into_iter().collect();
    }

    /// Adds this much to each round trip of later connections, without limiting their bandwidth.
    pub fn delay(&self, round_trip: Duration) {
        self.shared.lock().unwrap().delay = round_trip;
    }

    /// The traffic since the last call.
    pub fn take_traffic(&self) -> Traffic {
        std::mem::take(&mut self.shared.lock().unwrap().traffic)
    }
}

fn relay(client: &TcpStream, server: &TcpStream, shared: &Mutex<Shared>) {
    let _ = server.set_nodelay(true);
    let (fault, delay) = {
        let mut shared = shared.lock().unwrap();
        shared.traffic.connections += 1;
        (shared.faults.pop_front(), shared.delay)
    };
    let client_spoke = AtomicBool::new(true);
    thread::scope(|scope| {
        scope.spawn(|| {
            carry(client, server, delay / 2, None, |bytes| {
                client_spoke.store(true, SeqCst);
                shared.lock().unwrap().traffic.sent += bytes;
            });
        });
        carry(server, client, delay / 2, fault, |bytes| {
            let traffic = &mut shared.lock().unwrap().traffic;
            traffic.round_trips += u64::from(client_spoke.swap(false, SeqCst));
            traffic.received += bytes;
        });
    });
}

/// Carries one direction until it ends. `count` hears of each piece just before it is passed on.
fn carry(mut from: &TcpStream, mut to: &TcpStream, delay: Duration, fault: Option<Fault>, count: impl Fn(u64)) {
    let (sender, pieces) = mpsc::sync_channel(256);
    let (limit, piece, pause) = match fault {
        Some(Fault::Cut(at) | Fault::Stall(at)) => (at, 64 << 10, Duration::ZERO),
        Some(Fault::Trickle(piece, pause)) => (u64::MAX, piece, pause),
        None => (u64::MAX, 64 << 10, Duration::ZERO),
    };
    thread::scope(|scope| {
        scope.spawn(move || {
            let (mut buffer, mut source) = (vec![0; piece as usize], (&mut from).take(limit));
            while let Ok(amount @ 1..) = source.read(&mut buffer)
                && sender.send((Instant::now() + delay, buffer[..amount].to_vec())).is_ok()
            {}
        });
        for (due, piece) in pieces {
            thread::sleep(due.saturating_duration_since(Instant::now()) + pause);
            count(piece.len() as u64);
            if to.write_all(&piece).is_err() {
                let _ = from.shutdown(Shutdown::Both);
                break;
            }
        }
    });
    match fault {
        Some(Fault::Stall(_)) => {}
        Some(Fault::Cut(_)) => drop((to.shutdown(Shutdown::Both), from.shutdown(Shutdown::Both))),
        _ => drop(to.shutdown(Shutdown::Write)),
    }
}
