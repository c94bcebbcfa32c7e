.PHONY: demo install test lint bench

demo:
	@scripts/install-missing run
	cargo run --locked -- demo

install:
	@scripts/install-missing run
	cargo install --locked --path .

test:
	@scripts/install-missing run test
	@scripts/install-servers
	npm ci --silent --ignore-scripts
	cargo test --locked

lint:
	@scripts/install-missing lint
	npm ci --silent --ignore-scripts
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	npx eslint --max-warnings 0 .
	shellcheck .ci/run scripts/*

bench:
	@scripts/install-missing run bench
	npm ci --silent --ignore-scripts
	cargo build --locked --release
	node benches/versus.js
	node benches/swarm.js
	cargo bench --locked --bench ui
