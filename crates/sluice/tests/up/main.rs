//! The built program from outside, mostly through `sluice up`. Everything passes with or without root.

mod accounts;
mod cluster;
mod durability;
mod efficiency;
mod history;
mod lifetime;
mod mail;
mod metrics;
mod naming;
mod notes;
mod simulate;
mod steps;
mod users;
mod views;
