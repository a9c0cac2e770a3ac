//! What a listing needs to know of the cluster. Few need any of it, so each part is asked for on first use.

use sluice_model::{Book, DEFAULT_QOS, Job, KeyValue, PartitionConfig};
use sluice_rpc::{Client, ClientError};
use std::cell::OnceCell;

pub struct Site<'a> {
    client: &'a Client,
    settings: OnceCell<Result<Vec<KeyValue>, ClientError>>,
    partitions: OnceCell<Result<Vec<PartitionConfig>, ClientError>>,
    book: OnceCell<Result<Book, ClientError>>,
}

impl<'a> Site<'a> {
    pub fn new(client: &'a Client) -> Self {
        Site { client, settings: OnceCell::new(), partitions: OnceCell::new(), book: OnceCell::new() }
    }

    pub fn cluster_name(&self) -> &str {
        self.setting("ClusterName")
    }

    /// Whether `AccountingStoreFlags` has this word.
    pub fn stores(&self, flag: &str) -> bool {
        self.setting("AccountingStoreFlags").split(',').any(|set| set.trim().eq_ignore_ascii_case(flag))
    }

    pub fn has_default_time(&self, partition: &str) -> bool {
        let ask = || Ok(self.client.cluster()?.partitions.into_iter().map(|view| view.config).collect());
        let mut partitions = self.partitions.get_or_init(ask).iter().flatten();
        partitions.any(|config| config.name == partition && config.default_time.is_some())
    }

    pub fn book(&self) -> Option<&Book> {
        self.book.get_or_init(|| Ok(self.client.accounts()?.0)).as_ref().ok()
    }

    /// Zero where the job has none, or it has been deleted.
    pub fn association_id(&self, job: &Job) -> u32 {
        self.book().and_then(|book| book.of_job(job).next()).map_or(0, |association| association.id)
    }

    /// Only where QOS are not enforced can a job name one that never was.
    pub fn qos_name(&self, job: &Job) -> String {
        let name = job.request.qos.as_deref().unwrap_or(DEFAULT_QOS).to_lowercase();
        let is_enforced = || self.setting("AccountingStorageEnforce").split(',').any(|word| word == "qos");
        if name == DEFAULT_QOS || self.qos_id(job) > 0 || is_enforced() { name } else { "Unknown".into() }
    }

    pub fn qos_id(&self, job: &Job) -> u32 {
        let name = job.request.qos.as_deref().unwrap_or(DEFAULT_QOS).to_lowercase();
        self.book().and_then(|book| book.qos.get(&name)).map_or(0, |qos| qos.id)
    }

    /// Fails if a question went unanswered, so that what was made of its answer is not shown.
    pub fn check(&self) -> Result<(), ClientError> {
        let settings = self.settings.get().and_then(|answer| answer.as_ref().err());
        let partitions = self.partitions.get().and_then(|answer| answer.as_ref().err());
        let book = self.book.get().and_then(|answer| answer.as_ref().err());
        settings.or(partitions).or(book).cloned().map_or(Ok(()), Err)
    }

    fn setting(&self, key: &str) -> &str {
        let mut settings = self.settings.get_or_init(|| Ok(self.client.settings()?.0)).iter().flatten();
        settings.find(|setting| setting.key == key).map_or("", |setting| &setting.value)
    }
}
