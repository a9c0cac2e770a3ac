//! Lists of licences: `matlab:2,ansys`.

use std::collections::BTreeMap;

use super::whole_number;
use crate::License;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not NAME[:COUNT]")]
pub struct LicenseError(pub String);

/// Sorted, with the counts of a repeated name added up.
pub fn parse(text: &str) -> Result<Vec<License>, LicenseError> {
    let mut counts = BTreeMap::<&str, u64>::new();
    for entry in text.split([',', ';']).map(str::trim).filter(|entry| !entry.is_empty()) {
        let (name, count) = entry.split_once([':', '=']).unwrap_or((entry, "1"));
        let count = whole_number(count).filter(|_| !name.is_empty() && !name.contains(char::is_whitespace));
        let total = counts.entry(name).or_default();
        *total = total.saturating_add(count.ok_or_else(|| LicenseError(entry.into()))?);
    }
    Ok(counts.into_iter().map(|(name, count)| License { name: name.into(), count }).collect())
}
