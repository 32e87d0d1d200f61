//! Commands out, replies in.
//!
//! `redis::Connection` times each read alone, resolves names with no timeout, and buffers a reply
//! of any size. So the crate's commands and values travel over a [`Socket`] of ours instead.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::time::Instant;

use redis::{Pipeline, Value};
use rustls::{ClientConnection, StreamOwned};

use crate::MAX_VALUE_LEN;
use crate::failure::Failure;
use crate::socket::Socket;

const MAX_LINE_LEN: u64 = 4096;
/// That of `SCAN`'s reply, which is the deepest that we ask for.
const MAX_DEPTH: usize = 2;

pub(crate) struct Connection(BufReader<Transport>);

enum Transport {
    Plain(Socket),
    Tls(Box<StreamOwned<ClientConnection, Socket>>),
}

impl Connection {
    pub(crate) fn new(socket: Socket, tls: Option<ClientConnection>) -> Self {
        Self(BufReader::new(match tls {
            Some(tls) => Transport::Tls(Box::new(StreamOwned::new(tls, socket))),
            None => Transport::Plain(socket),
        }))
    }

    /// Sets the clock for a request that began at `started`.
    pub(crate) fn begin(&mut self, started: Instant) {
        match self.0.get_mut() {
            Transport::Plain(socket) => socket.begin(started),
            Transport::Tls(stream) => stream.sock.begin(started),
        }
    }

    /// One round trip, with a reply for each command. After a failure, the connection is of no use.
    pub(crate) fn exchange(&mut self, commands: &Pipeline) -> Result<Vec<Value>, Failure> {
        if let Err(error) = self.0.get_mut().send(&commands.get_packed_pipeline()) {
            // A server that hangs up on a request has often said why.
            let failure = Failure::Io(error);
            return Err(match failure.is_hang_up().then(|| self.reply(0)) {
                Some(Ok(Value::ServerError(why))) => Failure::Refused(why),
                _ => failure,
            });
        }
        (0..commands.len()).map(|_| self.reply(0)).collect()
    }

    fn reply(&mut self, depth: usize) -> Result<Value, Failure> {
        let line = self.line()?;
        let count = || {
            let digits = str::from_utf8(&line[1..]).ok();
            digits.and_then(|it| it.trim_end().parse::<u64>().ok()).ok_or(Failure::NotRedis)
        };
        match &line[..] {
            b"$-1\r\n" => Ok(Value::Nil),
            [b'$', ..] => self.string(count()?).map(Value::BulkString),
            [b'*', ..] if depth < MAX_DEPTH => {
                let items = (0..count()?).map(|_| self.reply(depth + 1));
                items.collect::<Result<_, _>>().map(Value::Array)
            }
            [b'+' | b'-' | b':', ..] => {
                redis::parse_redis_value(&line).map_err(|_| Failure::NotRedis)
            }
            _ => Err(Failure::NotRedis),
        }
    }

    fn line(&mut self) -> Result<Vec<u8>, Failure> {
        let mut line = Vec::new();
        match (&mut self.0).take(MAX_LINE_LEN).read_until(b'\n', &mut line)? {
            0 => Err(Failure::Io(io::ErrorKind::UnexpectedEof.into())),
            _ if line.ends_with(b"\r\n") => Ok(line),
            _ => Err(Failure::NotRedis),
        }
    }

    fn string(&mut self, len: u64) -> Result<Vec<u8>, Failure> {
        if len > MAX_VALUE_LEN as u64 {
            return Err(Failure::TooLarge(len));
        }
        let mut bytes = vec![0; len as usize + b"\r\n".len()];
        self.0.read_exact(&mut bytes)?;
        bytes.truncate(len as usize);
        Ok(bytes)
    }
}

impl Transport {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Plain(socket) => socket.write_all(bytes),
            Self::Tls(stream) => stream.write_all(bytes).and_then(|()| stream.flush()),
        }
    }
}

impl Read for Transport {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(socket) => socket.read(buffer),
            Self::Tls(stream) => stream.read(buffer),
        }
    }
}
