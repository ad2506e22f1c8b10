pub fn tests() -> Vec<lanedb_testkit::Test> {
    vec![]
}
