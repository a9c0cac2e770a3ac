//! The four ways in which the store's own statements have to be put differently for PostgreSQL.

pub fn translate(statement: &str) -> String {
    let (mut words, mut kept) = (statement.split_whitespace(), Vec::new());
    while let Some(word) = words.next() {
        match word {
            "INDEXED" => _ = words.nth(1),
            _ => kept.push(word),
        }
    }
    (kept.join(" ").replace("IN (SELECT value FROM json_each(", "= ANY(("))
        .replace("0x7fffffffffffffff", &i64::MAX.to_string())
        .replace('?', "$")
}

#[test]
fn hints_lists_numbers_and_parameters_are_translated() {
    let sqlite =
        "FROM run INDEXED BY run_by_end\n WHERE a < 0x7fffffffffffffff AND b IN (SELECT value FROM json_each(?2))";
    assert_eq!(translate(sqlite), "FROM run WHERE a < 9223372036854775807 AND b = ANY(($2))");
}
