//! Keeps the tasks' lines from running into each other, and labels them.

use bstr::ByteSlice;
use sluice_model::OutputStream;
use std::collections::BTreeMap;

/// As in Slurm, this much of a line is passed on without its end.
const LONGEST_LINE: usize = 1024;

pub struct Lines {
    /// The width of the highest rank, under `--label`.
    label_width: Option<usize>,
    unbuffered: bool,
    unfinished: BTreeMap<(u32, OutputStream), Vec<u8>>,
}

impl Lines {
    pub fn new(tasks: u32, label: bool, unbuffered: bool) -> Lines {
        let label_width = label.then(|| tasks.saturating_sub(1).to_string().len());
        Lines { label_width, unbuffered, unfinished: BTreeMap::new() }
    }

    /// What can be written, now that a task has written this.
    pub fn add(&mut self, rank: u32, stream: OutputStream, bytes: Vec<u8>) -> Vec<u8> {
        let mut text = match self.unfinished.remove(&(rank, stream)) {
            Some(start) => [start, bytes].concat(),
            None => bytes,
        };
        let open = text.len() - text.rfind_byte(b'\n').map_or(0, |end| end + 1);
        if !self.unbuffered && !open.is_multiple_of(LONGEST_LINE) {
            self.unfinished.insert((rank, stream), text.split_off(text.len() - open % LONGEST_LINE));
        }
        self.labelled(rank, text)
    }

    /// What a task that has ended left without a line feed.
    pub fn rest(&mut self, rank: u32, stream: OutputStream) -> Option<Vec<u8>> {
        self.unfinished.remove(&(rank, stream)).map(|text| self.labelled(rank, text))
    }

    fn labelled(&self, rank: u32, text: Vec<u8>) -> Vec<u8> {
        let Some(width) = self.label_width else { return text };
        let label = format!("{rank:width$}: ");
        let mut labelled = Vec::with_capacity(text.len() * 2);
        for piece in text.lines_with_terminator().flat_map(|line| line.chunks(LONGEST_LINE)) {
            labelled.extend_from_slice(label.as_bytes());
            labelled.extend_from_slice(piece.strip_suffix(b"\n").unwrap_or(piece));
            labelled.push(b'\n');
        }
        labelled
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    fn written(lines: &mut Lines, rank: u32, pieces: &[&[u8]]) -> Vec<u8> {
        let mut all: Vec<_> =
            pieces.iter().flat_map(|piece| lines.add(rank, OutputStream::Output, piece.to_vec())).collect();
        all.extend(lines.rest(rank, OutputStream::Output).unwrap_or_default());
        all
    }

    #[test]
    fn labels_are_padded_and_every_labelled_piece_is_a_line() {
        let pieces: [&[u8]; 3] = [b"a", b"b\r\n\n", b"c"];
        assert_eq!(written(&mut Lines::new(11, true, false), 2, &pieces).as_bstr(), " 2: ab\r\n 2: \n 2: c\n");
        assert_eq!(written(&mut Lines::new(10, true, true), 2, &pieces).as_bstr(), "2: a\n2: b\r\n2: \n2: c\n");
        let long = written(&mut Lines::new(1, true, false), 0, &[&[b'x'; 1500], &[b'x'; 1000], b"\n"]);
        assert_eq!(long.lines().map(<[u8]>::len).collect::<Vec<_>>(), [1027, 1027, 455]);
    }

    #[test]
    fn a_line_waits_for_its_end_while_other_tasks_write() {
        let mut lines = Lines::new(2, false, false);
        assert_eq!(lines.add(0, OutputStream::Output, "zero\nhalf".into()), b"zero\n");
        assert_eq!(lines.add(1, OutputStream::Output, "one\n".into()), b"one\n");
        assert_eq!(lines.add(0, OutputStream::Output, " done\n".into()), b"half done\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn how_bytes_are_cut_up_changes_nothing(lengths in prop::collection::vec(0..2500usize, 1..6), cut in 1..3000usize) {
            let text = bstr::join("\n", lengths.iter().map(|&length| vec![0xff; length]));
            let pieces: Vec<_> = text.chunks(cut).collect();
            prop_assert_eq!(&written(&mut Lines::new(1, false, false), 0, &pieces), &text);
            let labelled = |pieces| written(&mut Lines::new(1, true, false), 0, pieces);
            let whole = [text.as_slice()];
            prop_assert_eq!(labelled(&pieces), labelled(&whole));
        }
    }
}
