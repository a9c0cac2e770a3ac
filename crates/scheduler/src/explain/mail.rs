//! What the body of a mail tells.

use itertools::Itertools;
use sluice_model::text::{memory, plain};
use sluice_model::{Explanation, Footprint, Job, JobRef, JobState, Mail, MailEvent, Mib, Resource};

use super::Explainer;
use super::sizing::roughly;

impl Explainer<'_> {
    /// Empty if the mail is about a wait that is over by now.
    pub fn explain_mail(&self, mail: &Mail) -> Vec<Explanation> {
        let job = &*mail.job;
        let whole = if mail.array.is_some() { JobRef::from(job.array_id()) } else { job.reference() };
        let as_it_is_now = || self.explain(&whole).unwrap_or_default();
        let mut answers = match mail.event {
            MailEvent::LongWait => {
                as_it_is_now().into_iter().filter(|answer| answer.state == JobState::Pending).collect()
            }
            MailEvent::InvalidDependency => as_it_is_now(),
            MailEvent::End | MailEvent::Fail if mail.array.is_some() => as_it_is_now(),
            _ => vec![self.explain_record(job)],
        };
        if let Some(last) = answers.last_mut().filter(|_| job.state.has_ended()) {
            let who = if mail.array.is_some() { format!("Task {}", job.reference()) } else { "It".into() };
            last.notes.extend(Footprint::of(job, &self.past.steps(job.run())).map(|used| use_note(&who, job, used)));
            last.notes.extend(self.sizing_note(job).filter(|_| job.started.is_some()));
        }
        answers
    }

    fn sizing_note(&self, job: &Job) -> Option<String> {
        let sizing = self.sizing(job).filter(|sizing| !sizing.suggestions.is_empty())?;
        let each = sizing.suggestions.iter().map(|it| format!("{} ({})", it.option, it.reason)).join(", ");
        Some(format!("Next time, going by {}: {each}.", sizing.basis))
    }
}

fn use_note(who: &str, job: &Job, used: Footprint) -> String {
    let of = |limit: Option<String>| limit.map(|limit| format!(" of its {limit}")).unwrap_or_default();
    let shares = || job.allocation.iter().flat_map(|given| &given.nodes);
    let time = plain::length(used.elapsed) + &of(job.needs.time_limit.seconds().map(plain::length));
    let limit = shares().map(|share| share.memory).max().filter(|&limit| limit > Mib(0)).map(memory::write);
    let memory = match used.killed_at_memory {
        Some(limit) => format!("It needed more than {} of memory", memory::write(limit)),
        None => format!("Its memory peaked at {}{}", roughly(used.peak_memory()), of(limit)),
    };
    let place = if shares().count() > 1 { " on a node" } else { "" };
    let cpus = used.cpu_micros as f64 / 1e6 / used.elapsed.0.max(1) as f64;
    let mut note = format!(
        "{who} used {time}, and on average {:.1} of its {}. {memory}{place}.",
        cpus.min(used.cpus.into()),
        Resource::Cpu.amount(used.cpus.into())
    );
    if let Some(percent) = used.gpu_percent {
        note += &format!(" It kept its {} {percent}% busy.", plain::count(used.gpus as usize, "GPU"));
    }
    if let Some(bytes) = used.peak_gpu_memory_bytes {
        note += &format!(" Its GPU memory peaked at {}{place}.", roughly(Mib(bytes.div_ceil(1 << 20))));
    }
    note
}
