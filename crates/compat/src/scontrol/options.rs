//! The options, and the text of `--help`.

use crate::options::{Opt, Order, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    All,
    Cluster,
    Details,
    Future,
    Hide,
    OneLine,
    Quiet,
    Uid,
    Verbose,
}

const ONE_CLUSTER: &str = "there is only the one cluster";

pub const TABLE: Table<Key> = Table {
    command: "scontrol",
    about: "Shows and changes jobs, nodes, partitions and reservations. Without a command it reads commands \
            from standard input.",
    operands: "[COMMAND...]",
    order: Order::Mixed,
    misuse_status: 1,
    points_to_help: true,
    sections: &[(
        "Options",
        &[
            Opt::new(Key::All, "-a, --all", "show hidden partitions and their jobs too").env(&["SCONTROL_ALL"]),
            Opt::new(Key::Hide, "--hide", "leave them out, as is the default"),
            Opt::new(Key::Future, "-F, --future", "show FUTURE nodes too").env(&["SCONTROL_FUTURE"]),
            Opt::new(Key::Details, "-d, --details", "show which CPUs and GPUs are in use"),
            Opt::new(Key::OneLine, "-o, --oneliner", "put each record on one line"),
            Opt::new(Key::Quiet, "-Q, --quiet", "leave out most messages"),
            Opt::new(Key::Verbose, "-v, --verbose", "undo --quiet"),
            Opt::new(Key::Uid, "-u, --uid=USER", "for root: update, hold or release jobs with this user's rights"),
            Opt::new(Key::Cluster, "-M, --clusters, --cluster=NAME", "fail unless this is the cluster's name")
                .env(&["SLURM_CLUSTERS"]),
            Opt::not_needed("--federation", ONE_CLUSTER),
            Opt::not_needed("--local", ONE_CLUSTER),
            Opt::not_needed("--sibling", ONE_CLUSTER),
            Opt::JSON,
            Opt::YAML,
            Opt::HELP.spelled("-h, --help"),
            Opt::USAGE,
            Opt::VERSION,
        ],
    )],
    epilogue: "\
Commands (any letter case; most can be shortened):
  show job|step|node|partition|reservation [NAME]
  show config|daemons|aliases|licenses
  show hostnames [LIST]               one name on each line
  show hostlist|hostlistsorted NAMES  fold names; /FILE or - reads them
  update JobId=JOBS|JobName=NAME KEY=VALUE...
  update NodeName=LIST|PartitionName=NAME|ReservationName=NAME KEY=VALUE...
  create PartitionName=NAME|reservation KEY=VALUE...
  delete PartitionName=NAME|ReservationName=NAME
  hold|uhold|release JOBS|JobName=NAME
  requeue|requeuehold [Incomplete] [State=SpecialExit] JOBS
  suspend|resume|top JOBS
  notify JOB TEXT                     write a line into a running job's log
  wait_job JOB                        succeed if the job is running
  completing                          list the jobs whose processes are being ended
  write batch_script JOB [FILE|-]
  ping | reconfigure | shutdown [controller] | version | help
At the prompt also: all, hide, details, oneliner, quiet, verbose, cluster NAME, !!, exit, quit.
JOBS is a list such as 7,8_3,9_[1-5].",
};

#[cfg(test)]
mod tests {
    #[test]
    fn each_name_stands_once() {
        assert_eq!(super::TABLE.faulty_names(), [""; 0]);
    }
}
