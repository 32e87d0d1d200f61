//! The network between a client and its server: watched, and as bad as a test wants it.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

/// How a [`Relay`] passes on the server's answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pace {
    /// As they come.
    #[default]
    Full,
    /// Never.
    Silent,
    /// The first 1,000 bytes of a connection as they come, and then 50 a second.
    Trickle,
    /// At about 1 MiB a second, and the requests too.
    Slow,
    /// As on a network with a round trip of 1 ms, and answers at 1 Gbit/s.
    Gigabit,
    /// As they come, but a connection is cut once the client has sent so many bytes on it.
    CutAfter(usize),
}

/// A port on 127.0.0.1 that leads to another.
#[derive(Debug)]
pub struct Relay {
    port: u16,
    state: Shared,
}

#[derive(Clone, Debug, Default)]
struct Shared(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    pace: Pace,
    connections: usize,
    round_trips: usize,
    is_waiting: bool,
    is_dropped: bool,
}

impl Relay {
    /// A relay to the server at `port`.
    pub fn to(port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let relay =
            Self { port: listener.local_addr().expect("a port").port(), state: Shared::default() };
        let state = relay.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !state.lock().is_dropped) {
                // With the server gone, the client is hung up on.
                let _ = state.join(client, port);
            }
        });
        relay
    }

    /// The port for clients.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Sets the pace from now on.
    pub fn set(&self, pace: Pace) {
        self.state.lock().pace = pace;
    }

    /// How many connections clients have made.
    pub fn connections(&self) -> usize {
        self.state.lock().connections
    }

    /// How often the server has begun to answer, if there is one client at a time.
    pub fn round_trips(&self) -> usize {
        self.state.lock().round_trips
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.state.lock().is_dropped = true;
        // Wakes the listener.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no relay panics")
    }

    fn join(&self, client: TcpStream, port: u16) -> io::Result<()> {
        self.lock().connections += 1;
        let server = TcpStream::connect(("127.0.0.1", port))?;
        let (requests, answers) = (self.clone(), self.clone());
        pump(client.try_clone()?, server.try_clone()?, move |to, bytes, before| {
            requests.pass_request(to, bytes, before)
        });
        pump(server, client, move |to, bytes, before| answers.pass_answer(to, bytes, before));
        Ok(())
    }

    fn pass_request(&self, mut server: &TcpStream, bytes: &[u8], before: usize) -> io::Result<()> {
        self.lock().is_waiting = true;
        let pace = self.lock().pace;
        match pace {
            Pace::CutAfter(limit) if before >= limit => Err(io::ErrorKind::BrokenPipe.into()),
            Pace::Slow => write_slowly(server, bytes),
            Pace::Gigabit => {
                thread::sleep(Duration::from_millis(1));
                server.write_all(bytes)
            }
            _ => server.write_all(bytes),
        }
    }

    fn pass_answer(&self, mut client: &TcpStream, bytes: &[u8], before: usize) -> io::Result<()> {
        let pace = {
            let mut state = self.lock();
            state.round_trips += usize::from(std::mem::take(&mut state.is_waiting));
            state.pace
        };
        match pace {
            Pace::Full | Pace::CutAfter(_) => client.write_all(bytes),
            Pace::Slow => write_slowly(client, bytes),
            Pace::Gigabit => {
                // A sleep would overshoot by more than a small answer takes.
                let arrival = Instant::now() + Duration::from_nanos(8 * bytes.len() as u64);
                while Instant::now() < arrival {
                    std::hint::spin_loop();
                }
                client.write_all(bytes)
            }
            Pace::Silent => Ok(()),
            Pace::Trickle => {
                let (head, rest) =
                    bytes.split_at(1_000_usize.saturating_sub(before).min(bytes.len()));
                client.write_all(head)?;
                rest.chunks(1).try_for_each(|byte| {
                    thread::sleep(Duration::from_millis(20));
                    client.write_all(byte)
                })
            }
        }
    }
}

fn write_slowly(mut to: &TcpStream, bytes: &[u8]) -> io::Result<()> {
    thread::sleep(Duration::from_micros(bytes.len() as u64));
    to.write_all(bytes)
}

/// Gives what `from` says to `pass`, with the count of bytes before it, until either end is gone.
fn pump(
    mut from: TcpStream,
    to: TcpStream,
    pass: impl Fn(&TcpStream, &[u8], usize) -> io::Result<()> + Send + 'static,
) {
    thread::spawn(move || {
        let (mut buffer, mut passed) = (vec![0; 64 << 10], 0);
        let _ = to.set_nodelay(true);
        while let Ok(len @ 1..) = from.read(&mut buffer)
            && pass(&to, &buffer[..len], passed).is_ok()
        {
            passed += len;
        }
        let _ = [from, to].map(|end| end.shutdown(Shutdown::Both));
    });
}
