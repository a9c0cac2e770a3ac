//! The parts of a request that users write as they please: how large they are, and how others get to see them.

use bstr::{BString, ByteSlice};
use std::sync::Arc;

use crate::text::screen::clean;
use crate::{BlobId, Job, JobRequest, Origin, Step};

/// What an entry of a list takes on the wire besides its text, at most.
const ENTRY_BYTES: usize = 16;

/// Lists them once, for reading and for writing.
macro_rules! free_texts {
    ($request:expr, $resources:expr, $($mutable:tt)?) => {{
        let (request, resources) = ($request, $resources);
        let JobRequest { name, reservation, account, qos, wckey, comment, admin_comment, extra, licenses, mail_user, launch, .. } =
            request;
        let optional = [reservation, account, qos, wckey, comment, admin_comment, extra, licenses, mail_user];
        let features = [& $($mutable)? resources.constraint, & $($mutable)? resources.prefer];
        let words = optional.into_iter().chain(features).flatten().chain([name, & $($mutable)? launch.submit_host]);
        let files = [& $($mutable)? launch.stdin, & $($mutable)? launch.stdout, & $($mutable)? launch.stderr];
        let paths = files.into_iter().chain([& $($mutable)? launch.command]).flatten();
        (words, paths.chain([& $($mutable)? launch.work_dir]))
    }};
}

fn listed<T: AsRef<[u8]>>(texts: impl IntoIterator<Item = T>) -> usize {
    texts.into_iter().map(|text| text.as_ref().len() + ENTRY_BYTES).sum()
}

impl JobRequest {
    /// Its names, comments and paths.
    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        let (words, paths) = free_texts!(self, &*self.resources,);
        words.map(String::as_bytes).chain(paths.map(|path| path.as_slice()))
    }

    pub fn argument_bytes(&self) -> usize {
        self.launch.arguments.iter().map(|argument| argument.len() + 1).sum()
    }

    pub fn host_list_bytes(&self) -> usize {
        listed(self.resources.required_nodes.iter().chain(&self.resources.excluded_nodes))
    }

    /// All the other lists.
    pub fn list_bytes(&self) -> usize {
        let (launch, resources) = (&self.launch, &self.resources);
        let gres =
            [&resources.gres_per_job, &resources.gres_per_node, &resources.gres_per_socket, &resources.gres_per_task];
        let origins = self.origins.iter().map(|entry| match &entry.origin {
            Origin::Variable(key)
            | Origin::PartitionDefault(key)
            | Origin::ClusterDefault(key)
            | Origin::Limit(key) => key,
            _ => "",
        });
        listed(self.partitions.iter().chain(&self.gres_spellings).chain(&launch.propagate))
            + listed(gres.into_iter().flatten().flat_map(|gres| gres.kind.iter().chain([&gres.name])))
            + listed(resources.licenses.iter().map(|license| &license.name))
            + listed(launch.limits.iter().map(|limit| &limit.name))
            + listed(origins)
            + size_of::<u32>() * (resources.node_counts.len() + self.mail.len())
    }

    /// On the wire, apart from its numbers.
    pub fn bytes(&self) -> usize {
        let line = self.launch.submit_line.len();
        listed(self.texts()) + 2 * self.argument_bytes() + line + self.host_list_bytes() + self.list_bytes()
    }
}

fn has_control_code(text: &[u8]) -> bool {
    !text.iter().all(|byte| matches!(byte, b' '..=b'~')) && text.chars().any(char::is_control)
}

/// Another user's text goes through `head` or `watch` to a terminal as often as it goes there directly.
pub fn defuse(word: &mut String) {
    if has_control_code(word.as_bytes()) {
        *word = clean(word);
    }
}

fn defuse_bytes(text: &mut BString) {
    if has_control_code(text) {
        *text = clean(&text.to_str_lossy()).into();
    }
}

/// Where `--wrap` or `--export` begins, however it is shortened and whichever dash it is typed with.
fn private_from(line: &[u8]) -> Option<usize> {
    let words = line.find_iter(" ").map(|space| space + 1);
    words.into_iter().find(|&start| {
        let dashes = line[start..].char_indices().take_while(|(_, _, c)| *c == '-' || !c.is_ascii()).last();
        dashes.is_some_and(|(_, end, _)| ["wr", "exp"].iter().any(|name| line[start + end..].starts_with_str(name)))
    })
}

fn withhold(line: &mut BString) {
    if let Some(start) = private_from(line) {
        line.truncate(start);
        line.extend(b"...");
    }
}

impl Job {
    /// Leaves no control code in what its owner wrote.
    pub fn defuse(&mut self) {
        let (request, launch) = (&self.request, &self.request.launch);
        let lines = launch.arguments.iter().chain([&launch.submit_line]).map(|line| line.as_slice());
        if request.texts().chain(lines).chain(request.gres_spellings.iter().map(String::as_bytes)).any(has_control_code)
        {
            let request = Arc::make_mut(&mut self.request);
            let mut resources = (*request.resources).clone();
            let (words, paths) = free_texts!(&mut *request, &mut resources, mut);
            words.for_each(defuse);
            paths.for_each(defuse_bytes);
            request.resources = resources.into();
            request.gres_spellings.iter_mut().for_each(defuse);
            request.launch.arguments.iter_mut().chain([&mut request.launch.submit_line]).for_each(defuse_bytes);
        }
    }

    /// Takes out what tells of its script or environment. Their hashes would confirm a guess.
    pub fn withhold_script_and_environment(&mut self) {
        (self.script, self.environment) = (BlobId::default(), BlobId::default());
        if private_from(&self.request.launch.submit_line).is_some() {
            withhold(&mut Arc::make_mut(&mut self.request).launch.submit_line);
        }
    }
}

impl Step {
    pub fn defuse(&mut self) {
        [&mut self.name, &mut self.submit_host].into_iter().for_each(defuse);
        defuse_bytes(&mut self.submit_line);
    }

    pub fn withhold_environment(&mut self) {
        withhold(&mut self.submit_line);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_line_ends_where_its_script_or_variables_begin() {
        for (line, shown) in [
            ("sbatch -t 5 --wrap echo secret", "sbatch -t 5 ..."),
            ("sbatch --wr=echo secret", "sbatch ..."),
            ("sbatch \u{2013}wrap echo secret", "sbatch ..."),
            ("srun -n2 --export=ALL,TOKEN=secret env", "srun -n2 ..."),
            ("sbatch -J wrap --exclusive export.sh ", "sbatch -J wrap --exclusive export.sh "),
        ] {
            let mut line = line.into();
            withhold(&mut line);
            assert_eq!(line, shown);
        }
    }

    #[test]
    fn only_texts_with_control_codes_change() {
        let mut request =
            JobRequest { name: "a\x1b[2J\n\u{9b}é".into(), comment: Some("é".into()), ..Default::default() };
        (request.launch.work_dir, request.launch.stdout) = (b"/\xff".into(), Some(b"\xff\r".into()));
        let mut job = Job { request: request.into(), ..Job::default() };
        job.defuse();
        let texts: Vec<_> = job.request.texts().filter(|text| !text.is_empty()).map(BString::from).collect();
        assert_eq!(texts, ["é".as_bytes(), "a?[2J ?é".as_bytes(), "\u{fffd}?".as_bytes(), b"/\xff"]);
    }
}
