//! The integration tests: the real binary, against real Chromium and real servers on loopback.
//! They are one binary, since each further one costs a link.

mod support;

mod agent;
mod alerts;
mod authoring;
mod browser;
mod browsing;
mod channels;
mod commands;
mod content;
mod crashes;
mod durability;
mod faults;
mod fetching;
mod fleet;
mod guard;
mod imports;
mod items;
mod keeping;
mod layers;
mod logins;
mod many;
mod mcp;
mod memory;
mod mending;
mod moving_in;
mod offers;
mod outages;
mod packages;
mod page;
mod pages;
mod providers;
mod recipes;
mod remote;
mod sandbox;
mod schedules;
mod secrets;
mod swarm;
mod terminal;
mod text_tools;
mod tools;
mod upgrade;
mod watches;
mod widgets;
