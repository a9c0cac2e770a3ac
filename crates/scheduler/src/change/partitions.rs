//! Creating, changing and deleting partitions. As in Slurm, this lasts until `slurm.conf` is read again.

use sluice_model::{KeyValue, PartitionConfig, Refusal, RefusalCode};
use std::sync::Arc;

use super::check_length;
use crate::Scheduler;
use crate::hardware::PartitionId;

impl Scheduler {
    pub(super) fn create_partition(&mut self, name: String, settings: &[KeyValue]) -> Result<(), Refusal> {
        check_length(&name)?;
        if name.is_empty() || name.contains(|c: char| c == ',' || c.is_whitespace()) {
            return Err(RefusalCode::InvalidPartition.because(name));
        }
        if self.layout.partition_id(&name).is_some() {
            return Err(RefusalCode::DuplicatePartition.because("there is one of that name already"));
        }
        self.set_partition(self.config().partitions.len(), PartitionConfig { name, ..Default::default() }, settings)
    }

    pub(super) fn update_partition(&mut self, name: &str, settings: &[KeyValue]) -> Result<(), Refusal> {
        let id = self.known_partition(name)?;
        self.set_partition(id, self.layout.partition(id).clone(), settings)
    }

    pub(super) fn delete_partition(&mut self, name: &str) -> Result<(), Refusal> {
        let id = self.known_partition(name)?;
        if self.live_jobs().any(|job| job.partitions().iter().any(|used| used == name)) {
            return Err(RefusalCode::PartitionInUse.into());
        }
        let mut config = (**self.config()).clone();
        config.partitions.remove(id);
        self.reconfigure(Arc::new(config), self.now);
        Ok(())
    }

    pub(super) fn known_partition(&self, name: &str) -> Result<PartitionId, Refusal> {
        self.layout.partition_id(name).ok_or_else(|| RefusalCode::InvalidPartition.because(name))
    }

    fn set_partition(
        &mut self,
        id: PartitionId,
        mut partition: PartitionConfig,
        settings: &[KeyValue],
    ) -> Result<(), Refusal> {
        let mut config = (**self.config()).clone();
        for KeyValue { key, value } in settings {
            let nodes = key.to_ascii_lowercase().starts_with("nodes");
            let code = if nodes { RefusalCode::InvalidNodeName } else { RefusalCode::InvalidConfiguration };
            config.set_partition_key(&mut partition, key, value).map_err(|problem| code.because(problem))?;
        }
        if partition.default {
            config.partitions.iter_mut().for_each(|other| other.default = false);
        }
        match config.partitions.get_mut(id) {
            Some(old) => *old = partition,
            None => config.partitions.push(partition),
        }
        self.reconfigure(Arc::new(config), self.now);
        self.follow_partition(id);
        Ok(())
    }
}
