//! Jobs that are alike hold one copy of what they have in common, or a deep queue would not fit in memory.

use std::sync::Arc;

use crate::Job;

impl Job {
    /// Takes `other`'s copy of each part in which the two are equal. No value changes.
    pub fn share_with(&mut self, other: &Job) {
        share(&mut self.owner, &other.owner);
        share(&mut self.needs, &other.needs);
        share(&mut self.request, &other.request);
        if let Some(request) = Arc::get_mut(&mut self.request) {
            share(&mut request.resources, &other.request.resources);
            share(&mut request.origins, &other.request.origins);
            share(&mut request.launch.limits, &other.request.launch.limits);
            request.partitions.shrink_to_fit();
            request.launch.arguments.shrink_to_fit();
        }
    }
}

fn share<T: Eq>(own: &mut Arc<T>, other: &Arc<T>) {
    if !Arc::ptr_eq(own, other) && own == other {
        *own = other.clone();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{JobRequest, Origin, ResourceRequest, Setting};

    #[test]
    fn equal_parts_become_one_and_no_value_changes() {
        let job = |name: &str, tasks| {
            let resources = Arc::new(ResourceRequest { tasks: Some(tasks), ..ResourceRequest::default() });
            let mut request = JobRequest { name: name.into(), resources, ..JobRequest::default() };
            request.set_origin(Setting::Tasks, Origin::CommandLine);
            Job { request: Arc::new(request), ..Job::default() }
        };
        let (first, mut twin, mut renamed, mut larger) = (job("a", 1), job("a", 1), job("b", 1), job("a", 2));
        [&mut twin, &mut renamed, &mut larger].into_iter().for_each(|job| job.share_with(&first));
        assert_eq!([&twin, &renamed, &larger], [&job("a", 1), &job("b", 1), &job("a", 2)]);
        assert!(Arc::ptr_eq(&first.request, &twin.request));
        assert!(Arc::ptr_eq(&first.owner, &renamed.owner) && Arc::ptr_eq(&first.needs, &renamed.needs));
        assert!(Arc::ptr_eq(&first.request.resources, &renamed.request.resources));
        assert!(Arc::ptr_eq(&first.request.origins, &renamed.request.origins));
    }
}
