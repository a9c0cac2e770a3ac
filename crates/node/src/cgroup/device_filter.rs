//! The eBPF program that takes the place of version 1's device lists.
//!
//! The kernel calls it with register 1 pointing to three 32-bit words: the kind of device (in the low half),
//! its major number and its minor number. It returns 1 in register 0 to allow the access, and 0 to refuse.

use super::devices::{Device, DeviceKind};

type Instruction = [u8; 8];

const LOAD_WORD: u8 = 0x61;
const AND: u8 = 0x57;
const SET: u8 = 0xb7;
const SKIP_UNLESS_EQUAL: u8 = 0x55;
const EXIT: u8 = 0x95;

const VERDICT: u8 = 0;
const REQUEST: u8 = 1;
const KIND: u8 = 2;
const MAJOR: u8 = 3;
const MINOR: u8 = 4;

fn instruction(operation: u8, target: u8, source: u8, offset: i16, constant: u32) -> Instruction {
    let registers = if cfg!(target_endian = "little") { source << 4 | target } else { target << 4 | source };
    let ([o0, o1], [c0, c1, c2, c3]) = (offset.to_ne_bytes(), constant.to_ne_bytes());
    [operation, registers, o0, o1, c0, c1, c2, c3]
}

fn verdict(allowed: bool) -> [Instruction; 2] {
    [instruction(SET, VERDICT, 0, 0, allowed.into()), instruction(EXIT, 0, 0, 0, 0)]
}

pub(super) fn denying(devices: &[Device]) -> Vec<Instruction> {
    let mut program = vec![
        instruction(LOAD_WORD, KIND, REQUEST, 0, 0),
        instruction(AND, KIND, 0, 0, 0xffff),
        instruction(LOAD_WORD, MAJOR, REQUEST, 4, 0),
        instruction(LOAD_WORD, MINOR, REQUEST, 8, 0),
    ];
    for device in devices {
        let kind = if device.kind == DeviceKind::Block { 1 } else { 2 };
        // Each test skips what is left of this device's five instructions.
        program.push(instruction(SKIP_UNLESS_EQUAL, KIND, 0, 4, kind));
        program.push(instruction(SKIP_UNLESS_EQUAL, MAJOR, 0, 3, device.major));
        program.push(instruction(SKIP_UNLESS_EQUAL, MINOR, 0, 2, device.minor));
        program.extend(verdict(false));
    }
    program.extend(verdict(true));
    program
}
