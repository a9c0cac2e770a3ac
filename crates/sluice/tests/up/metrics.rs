//! What Prometheus reads.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};

use crate::cluster::{Site, eventually, outcome};

fn get(address: SocketAddr, path: &str) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "GET {path} HTTP/1.1\r\nHost: {address}\r\n\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

fn value(page: &str, series: &str) -> Option<f64> {
    page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}

fn port() -> (TcpListener, SocketAddr) {
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = holder.local_addr().unwrap();
    (holder, address)
}

fn serve_at(address: SocketAddr) -> String {
    format!("echo MetricsAddr={address} >>state/slurm.conf; scontrol reconfigure")
}

#[test]
fn a_scrape_counts_the_queue_and_names_nobody() {
    let (site, (_, address)) = (Site::new(), port());
    let _up = site.start();
    site.sh("echo NodeName=absent CPUs=4 Gres=gpu:big:2 >>state/slurm.conf");
    site.sh(&serve_at(address));
    site.sh("sbatch -J secret --exclusive --wrap 'sleep 100'
             sbatch --wrap true; sbatch --wrap true; sbatch --wrap true
             sbatch --hold --array=1-500 --wrap true
             sbatch -d afterok:1 --wrap true");

    let expected = [
        (r#"sluice_jobs{state="RUNNING",reason="None"}"#, 1),
        (r#"sluice_jobs{state="PENDING",reason="Resources"}"#, 1),
        (r#"sluice_jobs{state="PENDING",reason="Priority"}"#, 2),
        (r#"sluice_jobs{state="PENDING",reason="JobHeldUser"}"#, 500),
        (r#"sluice_jobs{state="PENDING",reason="Dependency"}"#, 1),
        (r#"sluice_cpus{state="idle"}"#, 0),
        (r#"sluice_cpus{state="unavailable"}"#, 4),
        (r#"sluice_gpus{type="big",state="unavailable"}"#, 2),
        ("sluice_job_wait_seconds_count", 1),
        ("sluice_commit_failures_total", 0),
    ];
    let page = get(address, "/metrics");
    for (series, count) in expected {
        assert_eq!(value(&page, series), Some(count.into()), "{series}\n{page}");
    }
    assert!(value(&page, "sluice_commit_duration_seconds_count") >= Some(6.0), "{page}");
    assert!(value(&page, "sluice_scheduling_duration_seconds_sum") > Some(0.0), "{page}");
    assert!(page.contains("application/openmetrics-text") && page.ends_with("# EOF\n"), "{page}");
    assert!(!page.contains("secret") && !page.contains(site.sh("squeue -h -j 1 -o '\"%u\"'").trim()), "{page}");
    assert!(get(address, "/").starts_with("HTTP/1.1 404"));

    eventually(|| value(&get(address, "/metrics"), r#"sluice_longest_wait_seconds{partition="main"}"#) > Some(0.0));
    site.sh("scancel 1");
    eventually(|| value(&get(address, "/metrics"), "sluice_job_wait_seconds_count") == Some(4.0));
    assert!(value(&get(address, "/metrics"), "sluice_job_wait_seconds_sum") >= Some(3.0));
}

#[test]
fn the_port_follows_the_configuration_unless_it_is_taken() {
    let (site, (_holder, taken), (_, first)) = (Site::new(), port(), port());
    let _up = site.start();
    site.sh(&serve_at(first));
    let refused = outcome(site.shell(&serve_at(taken)).env("SLUICE_NOTES", "always"));
    assert!(refused.status == Some(1) && refused.err.contains(&format!("MetricsAddr={taken}")), "{refused:?}");
    assert!(get(first, "/metrics").starts_with("HTTP/1.1 200"));

    site.sh("sed -i /MetricsAddr/d state/slurm.conf; scontrol reconfigure");
    TcpListener::bind(first).expect("the port is free again");
}
