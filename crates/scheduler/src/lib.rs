//! The scheduling core: pure logic, with no clock and no I/O.
