//! The bounds on scripts, runs, the browser and the store.

use serde::{Deserialize, Serialize};

/// The `[limits]` table of the config file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub memory_mb: usize,
    pub run_seconds: u64,
    pub source_kb: usize,
    pub state_kb: usize,
    pub result_kb: usize,
    pub log_kb: usize,
    pub answer_minutes: u64,
    pub parallel_runs: usize,
    pub parallel_http_runs: usize,
    pub host_gap_seconds: u32,
    pub retries: u32,
    pub retry_seconds: u32,
    pub runs_kept: usize,
    pub changes_kept: usize,
    pub points_kept: usize,
    pub versions_kept: usize,
    pub outline_tokens: usize,
    pub browser_idle_seconds: u64,
    pub browser_memory_mb: u64,
    pub download_mb: u64,
    pub model_seconds: u64,
    pub job_steps: usize,
    pub parallel_agents: usize,
    pub tool_seconds: u64,
    pub tool_memory_mb: u32,
    pub tool_file_mb: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory_mb: 32,
            run_seconds: 300,
            source_kb: 256,
            state_kb: 1024,
            result_kb: 1024,
            log_kb: 8192,
            answer_minutes: 60,
            parallel_runs: 4,
            parallel_http_runs: 32,
            host_gap_seconds: 1,
            retries: 3,
            retry_seconds: 30,
            runs_kept: 100,
            changes_kept: 50,
            points_kept: 10_000,
            versions_kept: 10,
            outline_tokens: 4000,
            browser_idle_seconds: 120,
            browser_memory_mb: 1500,
            download_mb: 1024,
            job_steps: 100,
            parallel_agents: 4,
            tool_seconds: 60,
            tool_memory_mb: 1024,
            tool_file_mb: 2048,
            model_seconds: 180,
        }
    }
}
