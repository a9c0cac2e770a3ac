//! The two ways of writing a message.
//!
//! Version 1 is a line: `cmd=put key=a value=b`. Version 2 is six characters of length and then `cmd=kvs-put;key=a;`,
//! where `;;` stands for a semicolon. Every conversation opens with an `init` in version 1, which chooses for the rest.

use bstr::{BStr, BString, ByteSlice};
use std::io::{BufRead, Read};

/// Far more than a key and a value of the lengths that clients are told.
const MAX_MESSAGE_BYTES: usize = 64 << 10;
const LENGTH_BYTES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    One,
    Two,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub version: Version,
    pub fields: Vec<(BString, BString)>,
}

impl Message {
    pub fn get(&self, key: &str) -> Option<&BStr> {
        self.fields.iter().find(|(known, _)| known == key).map(|(_, value)| value.as_bstr())
    }

    /// Empty where the field is missing.
    pub fn text(&self, key: &str) -> &BStr {
        self.get(key).unwrap_or_default()
    }

    pub fn with(mut self, key: &str, value: impl AsRef<[u8]>) -> Self {
        self.fields.push((key.into(), value.as_ref().into()));
        self
    }

    pub fn encode(&self) -> Vec<u8> {
        let fields = self.fields.iter();
        match self.version {
            Version::One => {
                let words = fields.map(|(key, value)| bstr::join("=", [key, value]));
                [bstr::join(" ", words), b"\n".to_vec()].concat()
            }
            Version::Two => {
                let body = bstr::concat(
                    fields.map(|(key, value)| [key.as_slice(), b"=", &value.replace(";", ";;"), b";"].concat()),
                );
                [format!("{:<LENGTH_BYTES$}", body.len()).into_bytes(), body].concat()
            }
        }
    }
}

pub struct Reader<R> {
    source: R,
    version: Version,
}

impl<R: BufRead> Reader<R> {
    pub fn new(source: R) -> Self {
        Reader { source, version: Version::One }
    }

    /// There is none at the end of the stream, nor after anything that is not PMI.
    pub fn request(&mut self) -> Option<Message> {
        let fields = match self.version {
            Version::One => self.line_fields()?,
            Version::Two => self.counted_fields()?,
        };
        let message = Message { version: self.version, fields };
        if message.text("cmd") == "init" && message.text("pmi_version") == "2" {
            self.version = Version::Two;
        }
        Some(message)
    }

    /// A request that opens with `mcmd` has a line for each field, up to `endcmd`.
    fn line_fields(&mut self) -> Option<Vec<(BString, BString)>> {
        let mut source = (&mut self.source).take(MAX_MESSAGE_BYTES as u64);
        let mut line = || {
            let mut line = Vec::new();
            source.read_until(b'\n', &mut line).ok()?;
            line.strip_suffix(b"\n").map(|line| line.trim_ascii().to_vec())
        };
        let first = line()?;
        if !first.starts_with(b"mcmd=") {
            return Some(first.split_str(" ").filter_map(field).collect());
        }
        let mut fields = Vec::from_iter(field(&first[1..]));
        loop {
            match line()? {
                line if line == b"endcmd" => return Some(fields),
                line => fields.extend(field(&line)),
            }
        }
    }

    fn counted_fields(&mut self) -> Option<Vec<(BString, BString)>> {
        let mut length = [0; LENGTH_BYTES];
        self.source.read_exact(&mut length).ok()?;
        let length = length.trim_ascii().to_str().ok()?.parse().ok().filter(|&length| length <= MAX_MESSAGE_BYTES)?;
        let mut body = vec![0; length];
        self.source.read_exact(&mut body).ok()?;

        let (mut fields, mut entry) = (Vec::new(), Vec::new());
        let mut bytes = body.into_iter().peekable();
        while let Some(byte) = bytes.next() {
            match byte {
                b';' if bytes.next_if_eq(&b';').is_none() => fields.extend(field(&std::mem::take(&mut entry))),
                byte => entry.push(byte),
            }
        }
        Some(fields)
    }
}

fn field(entry: &[u8]) -> Option<(BString, BString)> {
    entry.split_once_str("=").map(|(key, value)| (key.into(), value.into()))
}
