//! The controller's book, and what of its configuration bears on it.

use sluice_model::{Book, KeyValue, Resource, Timestamp};
use sluice_rpc::Client;
use std::time::SystemTime;

use crate::failure::Failure;

pub struct Site {
    /// In lower case.
    pub cluster: String,
    pub book: Book,
    pub version: u64,
    pub settings: Vec<KeyValue>,
    pub now: Timestamp,
}

impl Site {
    pub fn read(client: &Client) -> Result<Site, Failure> {
        let (book, version) = client.accounts()?;
        Ok(Site { version, ..Site::new(book, client.settings()?.0) })
    }

    pub fn new(book: Book, settings: Vec<KeyValue>) -> Site {
        let site = Site { cluster: String::new(), book, version: 0, settings, now: SystemTime::now().into() };
        Site { cluster: site.setting("ClusterName").to_lowercase(), ..site }
    }

    pub fn setting(&self, key: &str) -> &str {
        self.settings.iter().find(|setting| setting.key == key).map_or("", |setting| &setting.value)
    }

    /// From `NAME` or `NAME(ADDRESS)`.
    pub fn controller_address(&self) -> &str {
        self.setting("SlurmctldHost[0]").trim_end_matches(')').rsplit('(').next().unwrap_or_default()
    }

    /// The TRES that a limit can name.
    pub fn tracked(&self) -> impl Iterator<Item = Resource> {
        self.setting("AccountingStorageTRES").split(',').filter_map(|name| name.parse().ok())
    }

    /// A list that is empty stands for this cluster.
    pub fn is_among(&self, clusters: &[String]) -> bool {
        clusters.is_empty() || clusters.contains(&self.cluster)
    }
}
