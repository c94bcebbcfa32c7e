.PHONY: demo install dist test lint bench faults

demo:
	@scripts/install-missing run
	cargo run --locked --release -- demo

install:
	@scripts/install-missing run
	cargo install --locked --path .

dist:
	@scripts/install-missing build
	cargo build --locked --release
	@scripts/package

# The tests spend half their time waiting for pages and programs.
test:
	@scripts/install-missing run test
	@scripts/install-tools
	npm ci --silent --ignore-scripts
	cargo test --locked -- --test-threads $$(( $$(getconf _NPROCESSORS_ONLN) * 2 ))

lint:
	@scripts/install-missing lint
	@scripts/install-tools
	npm ci --silent --ignore-scripts
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	npx eslint --max-warnings 0 .
	PATH="$$PWD/target/tools/bin:$$PATH" cargo-deny --locked check licenses bans
	PATH="$$PWD/target/tools/bin:$$PATH" actionlint
	shellcheck .ci/run scripts/*

bench:
	@scripts/install-missing run bench
	npm ci --silent --ignore-scripts
	cargo build --locked --release
	node benches/versus.js
	node benches/fetch.js
	node benches/swarm.js
	node benches/scale.js
	cargo bench --locked --bench ui

faults:
	@scripts/install-missing run bench
	cargo build --locked --release
	node benches/faults.js kills clock
	unshare -rm node benches/faults.js disk
