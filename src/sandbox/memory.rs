//! The script's memory limit.
//!
//! With QuickJS's own, a script that is out of memory cannot even reject its promise, and just hangs.
//! This one ends the process instead, which a script cannot catch either.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rquickjs::allocator::{Allocator, RustAllocator};

use super::{FromWorker, worker::report};
use crate::domain::FaultKind;

static LIMIT_MB: AtomicUsize = AtomicUsize::new(usize::MAX);

pub fn limit(megabytes: usize) {
    LIMIT_MB.store(megabytes, Relaxed);
}

#[derive(Default)]
pub struct Metered {
    used: usize,
}

impl Metered {
    /// Runs an allocation of `size` bytes, if there is room for it.
    fn spend(&mut self, size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let limit = LIMIT_MB.load(Relaxed);
        let block = if self.used.saturating_add(size) >> 20 < limit { allocate() } else { std::ptr::null_mut() };
        if block.is_null() {
            let why =
                format!("The script ran out of memory ({limit} MB). Keep less at once, or raise limits.memory_mb.");
            report(&FromWorker::Failed(FaultKind::Limit.because(why)));
            std::process::exit(0);
        }
        // SAFETY: the block has just come from `RustAllocator`.
        self.used += unsafe { RustAllocator::usable_size(block) };
        block
    }
}

// SAFETY: every block comes from `RustAllocator` and goes back to it unchanged.
unsafe impl Allocator for Metered {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.spend(size, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        let size = count.saturating_mul(size).max(1);
        self.spend(size, || RustAllocator.calloc(1, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller gives a live block of this allocator.
        unsafe {
            self.used -= RustAllocator::usable_size(block);
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        // SAFETY: the caller gives a live block of this allocator.
        unsafe {
            self.used -= RustAllocator::usable_size(block);
            self.spend(size, || RustAllocator.realloc(block, size))
        }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the caller gives a live block of this allocator.
        unsafe { RustAllocator::usable_size(block) }
    }
}
