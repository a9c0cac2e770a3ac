//! For `fuzz/run`: the way in without a shell.

use sluice_model::{Identity, JobId, Uid};

use crate::calls::{Extras, Moment, Site};
use crate::record::Separator;
use crate::{Error, Snapshot};

impl Snapshot {
    /// What the commands printed, for alice with the id `caller` and about `job`, with `^` after each cell of `squeue` and `sacct`.
    #[doc(hidden)]
    pub fn of_slurm_outputs(caller: Uid, job: JobId, outputs: [String; 12]) -> Result<Snapshot, Error> {
        let [now, settings, qos, associations, usage, nodes, partitions, reservations, licenses, jobs, details, runs] =
            outputs;
        let caller = Identity { uid: caller, user: "alice".into(), ..Identity::default() };
        let site = Site { caller, settings, qos: Some(qos), associations: Some(associations), usage };
        let (now, separator) = (now.trim().parse().map_err(|_| Error::Unreadable("date"))?, Separator("^".into()));
        let (nodes, partitions) = (Some(nodes), Some(partitions));
        let moment = Moment { now, separator, nodes, partitions, reservations, licenses, jobs };
        let (details, namesakes) = ([(job, details)].into(), runs.clone());
        Snapshot::new(&site, &moment, &Extras { details, runs: Some(runs), namesakes, ..Extras::default() })
    }
}
