//! A TCP connection between two holders of one key, encrypted by the Noise protocol.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use snow::StatelessTransportState;
use socket2::{SockRef, TcpKeepalive};

/// Each side proves that it has the key. Fresh keys are agreed for each link, so a recording stays closed to one who
/// learns the key later.
const PATTERN: &str = "Noise_NNpsk0_25519_ChaChaPoly_SHA256";
const LONGEST_RECORD: usize = u16::MAX as usize;
const TAG_SIZE: usize = 16;
const LONGEST_MESSAGE: usize = 256 << 20;

/// How long the other side's node may be silent, and how long a handshake may stall. The kernel answers probes, so a
/// process that is busy or suspended is not taken for lost.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);
const PROBE_INTERVAL: Duration = Duration::from_secs(4);

pub type Key = [u8; 32];

/// The half of a link that writes. Dropping it closes the link.
pub struct Sender {
    socket: Arc<TcpStream>,
    cipher: Arc<StatelessTransportState>,
    records: u64,
}

/// The half of a link that reads.
pub struct Receiver {
    socket: BufReader<Shared>,
    cipher: Arc<StatelessTransportState>,
    records: u64,
}

/// Both halves use one descriptor, as a console has a link for each of very many ranks.
struct Shared(Arc<TcpStream>);

impl Read for Shared {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.0).read(buffer)
    }
}

/// Shakes hands. The side that `connected` speaks first.
pub fn open(socket: TcpStream, key: &Key, connected: bool) -> io::Result<(Sender, Receiver)> {
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(LONGEST_SILENCE))?;
    let options = SockRef::from(&socket);
    options.set_tcp_keepalive(&TcpKeepalive::new().with_time(PROBE_INTERVAL).with_interval(PROBE_INTERVAL))?;
    options.set_tcp_user_timeout(Some(LONGEST_SILENCE))?;

    let builder = snow::Builder::new(PATTERN.parse().map_err(refused)?).psk(0, key).map_err(refused)?;
    let mut handshake =
        if connected { builder.build_initiator() } else { builder.build_responder() }.map_err(refused)?;
    let mut buffer = [0; 256];
    while !handshake.is_handshake_finished() {
        if handshake.is_my_turn() {
            let length = handshake.write_message(&[], &mut buffer).map_err(refused)?;
            write_record(&socket, &buffer[..length])?;
        } else {
            handshake.read_message(&read_record(&socket)?, &mut buffer).map_err(refused)?;
        }
    }
    socket.set_read_timeout(None)?;
    let (socket, cipher) = (Arc::new(socket), Arc::new(handshake.into_stateless_transport_mode().map_err(refused)?));
    let receiver = Receiver { socket: BufReader::new(Shared(socket.clone())), cipher: cipher.clone(), records: 0 };
    Ok((Sender { socket, cipher, records: 0 }, receiver))
}

impl Sender {
    /// Sends a message, as full records and then one that is not.
    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        const ROOM: usize = LONGEST_RECORD - TAG_SIZE;
        let bytes = postcard::to_extend(message, Vec::new()).map_err(refused)?;
        let (full, rest) = bytes.as_chunks::<ROOM>();
        for part in full.iter().map(|part| &part[..]).chain([rest]) {
            let mut record = vec![0; part.len() + TAG_SIZE];
            self.cipher.write_message(self.records, part, &mut record).map_err(refused)?;
            self.records += 1;
            write_record(&self.socket, &record)?;
        }
        Ok(())
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Write);
    }
}

impl Receiver {
    /// Waits for the next message.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut bytes = Vec::new();
        while bytes.len() <= LONGEST_MESSAGE {
            let (record, start) = (read_record(&mut self.socket)?, bytes.len());
            bytes.resize(start + record.len(), 0);
            let length = self.cipher.read_message(self.records, &record, &mut bytes[start..]).map_err(refused)?;
            self.records += 1;
            bytes.truncate(start + length);
            if record.len() < LONGEST_RECORD {
                return postcard::from_bytes(&bytes).map_err(refused);
            }
        }
        Err(refused("a message is too long"))
    }

    /// As [`receive`](Receiver::receive), for the message that shows that the handshake was not a recording.
    pub(super) fn receive_first<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let socket = self.socket.get_ref().0.clone();
        socket.set_read_timeout(Some(LONGEST_SILENCE))?;
        let message = self.receive()?;
        socket.set_read_timeout(None).map(|()| message)
    }
}

fn write_record(mut socket: &TcpStream, record: &[u8]) -> io::Result<()> {
    socket.write_all(&[&(record.len() as u16).to_be_bytes(), record].concat())
}

fn read_record(mut socket: impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 2];
    socket.read_exact(&mut length)?;
    let mut record = vec![0; u16::from_be_bytes(length).into()];
    socket.read_exact(&mut record).map(|()| record)
}

fn refused(error: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, error.to_string())
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    type Side = io::Result<(Sender, Receiver)>;

    fn pair(own: Key, other: Key) -> (Side, Side) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let accepting = std::thread::spawn(move || open(listener.accept()?.0, &other, false));
        (open(socket, &own, true), accepting.join().unwrap())
    }

    #[test]
    fn messages_of_any_length_arrive_whole() {
        let (one, other) = pair([1; 32], [1; 32]);
        let (mut sender, mut receiver) = (one.unwrap().0, other.unwrap().1);
        // With its length in three bytes, the second fills a record exactly.
        let texts = [0, LONGEST_RECORD - TAG_SIZE - 3, 70_000].map(|length| "x".repeat(length));
        let sent = texts.clone();
        std::thread::spawn(move || sent.iter().try_for_each(|text| sender.send(text)));
        texts.iter().for_each(|text| assert_eq!(&receiver.receive::<String>().unwrap(), text));
        assert_eq!(receiver.receive::<String>().unwrap_err().kind(), ErrorKind::UnexpectedEof);
    }

    #[test]
    fn another_key_opens_neither_side() {
        let (one, other) = pair([1; 32], [2; 32]);
        assert!(one.is_err() && other.is_err());
    }

    #[test]
    fn text_is_not_sent_as_it_is() {
        let (one, other) = pair([1; 32], [1; 32]);
        one.unwrap().0.send(&"print salary").unwrap();
        let record = read_record(other.unwrap().1.socket).unwrap();
        assert!(!record.windows(6).any(|bytes| bytes == b"salary"));
    }
}
