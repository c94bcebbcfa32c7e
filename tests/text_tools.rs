//! The text and data tools, each beside the program that it is named after.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const ORDERS: &str = "id,item,price\n007,\"tea, green\",4.50\n2,çay ☕,12\n3,\"the \"\"big\"\" pot\",30\n";

fn parsed(text: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(text).into_iter().map(Result::unwrap).collect()
}

#[test]
fn they_print_what_their_namesakes_print() {
    let errand = Errand::new();
    errand.file("a.txt", "one:two:three:four\nHello,   World 123\n\n\nno-colon\n--aab  bcc--\nlast:line\n");
    errand.file("b.txt", "one:two:three:four\nHello\n\n\nno-colon\n--aab  bcc--\nlast:line\nno end");
    errand.file("blob", (0..=255).chain(0..37).collect::<Vec<u8>>());
    errand.file("s.sh", "if [ -n \"$1\" ];then\necho   hi\n fi\n");
    errand.file("f.xml", "<?xml version=\"1.0\"?>\n<r><b id=\"1\">Tea &amp; cake</b><b id=\"2\"><i>x</i></b></r>");
    ["w/b/deep/c", "w/a", "w/b/z"].iter().for_each(|path| drop(errand.file(path, path)));
    for (tool, args, line) in [
        ("head", json!({"path": "a.txt", "lines": 2, "skip": 1}), "tail -n +2 a.txt | head -n 2"),
        ("tail", json!({"path": "a.txt", "lines": 2}), "tail -n 2 a.txt"),
        ("cut", json!({"path": "a.txt", "fields": "3-,1", "delimiter": ":"}), "cut -d: -f3-,1 a.txt"),
        ("cut", json!({"path": "a.txt", "characters": "-2,5-7"}), "cut -c-2,5-7 a.txt"),
        ("tr", json!({"path": "a.txt", "from": "[:lower:]", "to": "[:upper:]"}), "tr '[:lower:]' '[:upper:]' <a.txt"),
        ("tr", json!({"path": "a.txt", "from": "a-e\\072-", "to": "x[y*]z"}), "tr 'a-e\\072-' 'x[y*]z' <a.txt"),
        (
            "tr",
            json!({"path": "a.txt", "from": "[:alpha:]", "to": "\\n", "complement": true, "squeeze": true}),
            "tr -cs '[:alpha:]' '\\n' <a.txt",
        ),
        (
            "tr",
            json!({"path": "a.txt", "from": "[:digit:][:punct:]", "delete": true}),
            "tr -d '[:digit:][:punct:]' <a.txt",
        ),
        ("tr", json!({"path": "a.txt", "from": " \\n", "squeeze": true}), "tr -s ' \\n' <a.txt"),
        (
            "sed",
            json!({"path": "a.txt", "script": "s/(o+)n/<\\1>/p;$=", "extended": true, "quiet": true}),
            "sed -nE 's/(o+)n/<\\1>/p;$=' a.txt",
        ),
        (
            "awk",
            json!({"path": "a.txt", "program": "{n+=NF; print $2} END{print n}", "separator": ":"}),
            "awk -F: '{n+=NF; print $2} END{print n}' a.txt",
        ),
        ("shfmt", json!({"path": "s.sh", "indent": 2}), "shfmt -i 2 s.sh"),
        (
            "diff",
            json!({"path": "a.txt", "to": "b.txt", "context": 1}),
            "diff -U1 --label a.txt --label b.txt a.txt b.txt || true",
        ),
        ("fzf", json!({"path": "a.txt", "query": "ncl !line"}), "fzf --filter 'ncl !line' <a.txt"),
        ("base64", json!({"path": "blob"}), "base64 -w0 blob; echo"),
        ("md5sum", json!({"path": "blob"}), "md5sum blob"),
        ("sha256sum", json!({"input": "abc"}), "printf abc | sha256sum"),
        ("sha512sum", json!({"path": "blob"}), "sha512sum blob"),
        ("xxd", json!({"path": "blob"}), "xxd blob"),
        ("xxd", json!({"path": "blob", "plain": true, "offset": 3, "length": 70}), "xxd -p -s 3 -l 70 blob"),
        ("xmllint", json!({"path": "f.xml"}), "xmllint --format f.xml"),
        ("xmllint", json!({"path": "f.xml", "xpath": "//b[@id=1]"}), "xmllint --xpath 'string(//b[@id=1])' f.xml"),
        ("xmllint", json!({"path": "f.xml", "xpath": "count(//b)"}), "xmllint --xpath 'count(//b)' f.xml"),
        ("tree", json!({"path": "w"}), "tree --noreport --charset UTF-8 w | sed 's/\u{a0}/ /g'"),
        (
            "du",
            json!({"path": "w", "depth": 1}),
            "for d in w/b w; do printf '%s\\t%s\\n' $(find $d -type f -exec cat {} + | wc -c) $d; done",
        ),
    ] {
        assert_eq!(errand.tool(tool, args), errand.shell(line), "{line}");
    }
    assert_eq!(errand.tool("tr", json!({"input": "çay", "from": "ç", "to": "C"})), "Cay");
    assert_has(errand.tool_error("tr", json!({"input": "", "from": "[:nope:]", "delete": true})), "not a class");
    assert_has(errand.tool_error("cut", json!({"input": "", "fields": "0"})), "counted from 1");
    assert_eq!(
        parsed(&errand.tool("stat", json!({"path": "blob"})))[0]["size"].to_string(),
        errand.shell("stat --printf %s blob")
    );
    let ids = errand.tool("uuid", json!({"count": 2}));
    assert!(
        regex::Regex::new("^([0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f-]{21}\n){2}$").unwrap().is_match(&ids)
            && ids[..36] != ids[37..73]
    );
}

#[test]
fn bytes_come_back_whole_from_their_namesakes() {
    let errand = Errand::new();
    let blob: Vec<u8> = (0..70_000_u32).map(|n| (n.wrapping_mul(n) >> 3) as u8).collect();
    errand.file("blob", &blob);
    errand.shell("base64 blob >base64; xxd blob >xxd; gzip <blob >gzip");
    for (tool, flag) in [("base64", "decode"), ("xxd", "reverse"), ("gzip", "decompress")] {
        errand.tool("pipe", pipe(&[(tool, json!({"path": tool, flag: true})), ("write_file", json!({"path": "out"}))]));
        assert!(fs::read(errand.path("out")).unwrap() == blob, "{tool}");
        errand.tool("undo", json!({}));
        assert_has(errand.tool_error(tool, json!({"input": "%%% no", flag: true})), "The input is not");
    }
    errand.tool("pipe", pipe(&[("gzip", json!({"path": "blob"})), ("write_file", json!({"path": "out.gz"}))]));
    errand.shell("gzip -d <out.gz | cmp - blob; ffmpeg -v error -f lavfi -i color=red:s=64x48 -frames:v 1 red.png");
    errand.tool("ffmpeg", json!({"path": "red.png", "args": ["-vf", "scale=32:-1"], "to": "small/red.jpg"}));
    assert_has(errand.tool_with("ffmpeg", json!({"path": "small/red.jpg"}), &[])["output"].clone(), "32x24");
    errand.file("text", "plain words\n");
    for path in ["red.png", "small/red.jpg", "out.gz", "text"] {
        let kind = errand.shell(&format!("file -b --mime-type {path}"));
        assert_has(errand.tool("file", json!({"path": path})), &format!("{}:", kind.trim()));
    }
}

#[test]
fn patch_touch_and_truncate_can_be_undone() {
    let errand = Errand::new();
    let old: String = (1..30).map(|number| format!("line {number}\n")).collect();
    errand.file("new", old.replace("line 3\n", "").replace("line 20", "twenty"));
    errand.file("old", &old);
    let patch = errand.shell("diff -u old new >changes; cat changes");
    // With lines before it, and with other line ends.
    let moved = format!("first\n{old}");
    errand.file("theirs", &moved);
    let ours = errand.file("ours", moved.replace('\n', "\r\n"));
    errand.tool("patch", json!({"path": "ours", "patch": patch}));
    let patched = errand.shell("patch -s theirs changes; cat theirs");
    assert_eq!(fs::read_to_string(&ours).unwrap(), patched.replace('\n', "\r\n"));
    assert_has(errand.tool_error("patch", json!({"path": "ours", "patch": patch})), "Nothing was changed");

    errand.shell("touch -d 2001-02-03 old; cp old short; truncate -s 9 short; ln -s old link");
    errand.tool("touch", json!({"path": "old"}));
    assert_lacks(errand.shell("stat -c %y old"), "2001");
    errand.tool("undo", json!({}));
    assert_has(errand.shell("stat -c %y old"), "2001-02-03");
    errand.tool("truncate", json!({"path": "old", "size": 9}));
    errand.tool("delete_file", json!({"path": "link"}));
    errand.shell("cmp old short; test ! -L link");
    (0..2).for_each(|_| drop(errand.tool("undo", json!({}))));
    assert_eq!(errand.shell("cat link"), old);
}

#[test]
fn data_is_queried_and_converted() {
    let errand = Errand::new();
    errand.file("orders.csv", ORDERS);
    errand.file("euro.csv", b"name;note\r\ncaf\xe9;\"a;b\"\r\n");
    let theirs = errand.shell("sqlite3 -json :memory: '.import --csv orders.csv t' 'select item, id from t'");
    let ours = errand.tool("csvtool", json!({"path": "orders.csv", "columns": ["item", "1"], "to": "json"}));
    assert_eq!(parsed(&ours), parsed(&theirs));
    assert_eq!(errand.tool("csvtool", json!({"path": "euro.csv"})), "name,note\ncafé,a;b\n");
    assert_has(errand.tool("csvtool", json!({"path": "orders.csv", "describe": true})), "\"rows\":3");

    errand.file(
        "c.yaml",
        "base: &b {qty: 2}\nitems:\n  - {name: tea, price: 4.5}\n  - {name: pot, price: 30}\nmore: *b\n",
    );
    errand.file("c.json", errand.tool("yq", json!({"path": "c.yaml"})));
    let filter = ".more.qty as $n | .items | map(select(.price > 1) | {(.name): (.price * $n + 0.5)}) | add";
    assert_eq!(
        parsed(&errand.tool("yq", json!({"path": "c.yaml", "filter": filter}))),
        parsed(&errand.shell(&format!("jq '{filter}' c.json")))
    );
    assert_eq!(
        errand.tool("yq", json!({"path": "c.json", "filter": ".items[]", "to": "yaml"})),
        "name: tea\nprice: 4.5\n---\nname: pot\nprice: 30\n"
    );
    assert_has(errand.tool_error("yq", json!({"path": "c.json", "filter": ".["})), "filter cannot be used");
    let toml = errand.tool("toml2json", json!({"input": "a = 1979-05-27\n[[b]]\nc = [1, 'x']"}));
    assert_eq!(parsed(&toml), [json!({"a": "1979-05-27", "b": [{"c": [1, "x"]}]})]);

    assert_eq!(
        errand.tool("markdown", json!({"input": "# A *b*\n\nc <i>\n"})),
        "<h1>A <em>b</em></h1>\n<p>c &lt;i&gt;</p>\n"
    );
    assert_eq!(
        errand.tool("xmllint", json!({"input": "<p><a href=x>1<a href=y>2", "html": true, "xpath": "//a/@href"})),
        "x\ny\n"
    );
    assert_has(errand.tool_error("xmllint", json!({"input": "<a><b></a>"})), "not well-formed");
    let outside = format!("<!DOCTYPE a [<!ENTITY e SYSTEM 'file://{}'>]><a>&e;</a>", errand.path("orders.csv"));
    assert_lacks(errand.tool_with("xmllint", json!({"input": outside, "xpath": "/a"}), &[]), "price");

    let token = errand.tool("jwt", json!({"claims": {"sub": "ada"}, "secret": "sesame"}));
    let (signed, signature) = token.trim().rsplit_once('.').unwrap();
    let hmac = format!(
        "printf %s {signed} | openssl dgst -sha256 -hmac sesame -binary | base64 | tr '+/' '-_' | tr -d '=\\n'"
    );
    assert_eq!(signature, errand.shell(&hmac));
    let read = |secret: Value| parsed(&errand.tool("jwt", json!({"input": token, "secret": secret}))).remove(0);
    assert_eq!(
        [&read(json!("sesame"))["verified"], &read(Value::Null)["verified"], &read(Value::Null)["payload"]["sub"]],
        [&json!(true), &json!(false), &json!("ada")]
    );
    assert_has(errand.tool_error("jwt", json!({"input": token, "secret": "other"})), "not valid");
}

#[test]
fn what_is_minified_still_works() {
    let errand = Errand::new();
    let script = "// sums\nfunction total(prices) {\n  let running = 0;\n  for (const price of prices) { running += price; }\n  return running;\n}\nconsole.log(total([1, 2.5]), `a  ${'b'}`, /x  y/.source);\n";
    errand.file("a.js", script);
    errand.file("b.js", errand.tool("terser", json!({"path": "a.js"})));
    assert_eq!(errand.shell("node b.js"), errand.shell("node a.js"));
    assert_lacks(errand.tool("minify", json!({"path": "a.js"})), "running");
    assert_eq!(
        errand.tool("csso", json!({"input": "/* c */ a > b ,\n p {\n  width: calc(1px + 2%);\n}"})),
        "a>b,p{width:calc(1px + 2%)}\n"
    );
    assert_eq!(
        errand.tool("html-minifier", json!({"input": "<p  class=\"a\">x   y</p><!-- c --><pre> a  b</pre>"})),
        "<p class=\"a\">x y</p><pre> a  b</pre>\n"
    );
    assert_eq!(
        errand.tool("minify", json!({"input": "{ \"a b\": [ 12345678901234567890123 ] }", "language": "json"})),
        "{\"a b\":[12345678901234567890123]}\n"
    );
    assert_has(errand.tool_error("terser", json!({"input": "let = ;"})), "not JavaScript");
}

#[test]
fn sqlite_works_on_one_file_and_no_other() {
    let errand = Errand::new();
    errand.file("orders.csv", ORDERS);
    errand.shell("sqlite3 shop.db 'pragma journal_mode=wal; create table old(a); insert into old values (1)'");
    let fill = json!({"path": "shop.db", "sql": "create table o as select * from t where price > 4; vacuum", "tables": {"t": "orders.csv"}});
    assert_eq!(errand.tool_with("sqlite3", fill.clone(), &[])["status"], "refused");
    errand.tool("sqlite3", fill);
    let query = "select id, price from o, old order by price desc";
    let asked_nothing = errand.tool_with("sqlite3", json!({"path": "shop.db", "sql": query}), &[]);
    assert_eq!(asked_nothing["output"], errand.shell(&format!("sqlite3 -csv -header shop.db '{query}' | tr -d '\\r'")));
    assert_has(&asked_nothing["output"], "007,4.5");
    let counted = errand.tool(
        "pipe",
        pipe(&[("cat", json!({"path": "orders.csv"})), ("sqlite3", json!({"sql": "select sum(price) s from input"}))]),
    );
    assert_eq!(counted, "s\n46.5\n");
    let other = errand.path("other.db");
    for sql in [
        format!("attach '{other}' as x"),
        format!("attach '{other}' || '' as x"),
        format!("vacuum into '{other}'"),
        "drop table o; select load_extension('x')".into(),
    ] {
        assert_has(errand.tool_error("sqlite3", json!({"path": "shop.db", "sql": sql})), "nothing was changed");
    }
    errand.shell("test ! -e other.db; sqlite3 shop.db 'select * from o'");
    errand.tool("undo", json!({}));
    assert_eq!(errand.shell("sqlite3 shop.db .tables 'pragma journal_mode'"), "old\nwal\n");
}

#[test]
fn the_systems_programs_reach_no_command_file_or_server() {
    let (errand, site) = (Errand::new().configured("[limits]\ntool_file_mb = 1"), Site::new(""));
    let (private, made) = (errand.file("private", "the password\n"), errand.path("made"));
    errand.shell("ffmpeg -v error -f lavfi -i sine=d=0.1 a.wav");
    let gawks = format!("BEGIN {{ print \"GET / HTTP/1.0\\n\" |& \"/inet/tcp/0/127.0.0.1/{}\" }}", site.port);
    for (tool, args) in [
        ("sed", json!({"input": "a\n", "script": format!("r {private}")})),
        ("sed", json!({"input": "a\n", "script": format!("w {made}")})),
        ("sed", json!({"input": "a\n", "script": format!("e touch {made}")})),
        ("awk", json!({"program": format!("BEGIN {{ getline x < \"{private}\"; print x }}")})),
        ("awk", json!({"program": format!("BEGIN {{ print 1 > \"{made}\" }}")})),
        (
            "awk",
            json!({"program": format!("BEGIN {{ system(\"touch {made}\"); \"cat {private}\" | getline x; print x }}")}),
        ),
        ("awk", json!({"program": gawks})),
        ("ffmpeg", json!({"path": "a.wav", "to": "b.wav", "args": ["-f", "wav", made]})),
        ("ffmpeg", json!({"path": "a.wav", "to": "c.wav", "args": ["-i", site.url("/")]})),
    ] {
        assert_lacks(errand.tool_with(tool, args, &["--yes"]), "the password");
    }
    assert!(fs::metadata(made).is_err() && site.hits("/").is_empty());
    assert_has(errand.tool_error("awk", json!({"program": "BEGIN { for (;;) print 1 }"})), "tool_file_mb");
    let errand = errand.configured("[limits]\ntool_seconds = 1");
    let mark = format!("spin{}", std::process::id());
    assert_has(
        errand.tool_error("awk", json!({"program": format!("BEGIN {{ for (;;) {mark}++ }}")})),
        "stopped after 1 s",
    );
    eventually("awk to end", || (!errand.shell("ps axww").contains(&mark)).then_some(()));

    let bare = Errand::new().with("PATH", "/nowhere");
    assert_has(bare.json(&["doctor"]), "Install awk, sed, shfmt and ffmpeg");
    assert_has(bare.tool_error("shfmt", json!({"input": ""})), "needs the program shfmt");
}

#[test]
fn odd_input_is_not_silently_changed() {
    let errand = Errand::new();
    let written = |stage: (&str, Value), write: Value| {
        errand.tool("pipe", pipe(&[stage, ("write_file", write)]));
        fs::read(errand.path("f")).unwrap()
    };
    errand.file("f", b"price\r\nM\xfcller\r\n");
    let sed = ("sed", json!({"path": "f", "script": "s/price/coût/;s/ü/ue/"}));
    assert_eq!(written(sed, json!({"path": "f"})), b"co\xfbt\r\nMueller\r\n");
    let unix = ("tr", json!({"path": "f", "from": "\\r", "delete": true}));
    assert_eq!(written(unix, json!({"path": "f", "exact": true})), "coût\nMueller\n".as_bytes());
    assert_eq!(
        written(("base64", json!({"input": "/9j/4IGC", "decode": true})), json!({"path": "f"})),
        b"\xff\xd8\xff\xe0\x81\x82"
    );
    for first in [("awk", json!({"program": "{print $1}"})), ("mkdir", json!({"path": "d"}))] {
        assert_has(
            errand.tool_error("pipe", pipe(&[first, ("write_file", json!({"path": "f"}))])),
            "There is nothing to",
        );
    }
    assert_eq!(
        errand.tool("minify", json!({"input": r#"["C:\\", "a b"]"#, "language": "json"})),
        "[\"C:\\\\\",\"a b\"]\n"
    );
    assert_has(errand.tool("csso", json!({"input": "h1{font-size:clamp(1rem, 2vw + 1rem, 3rem)}"})), " + ");
    errand.file("p.csv", "sep=;\nname;price;;\ntea;9.5\nmilk;\nrice;100\n");
    let dear = json!({"tables": {"p": "p.csv"}, "sql": "select name, avg(price) over () a from p where price > '9'"});
    assert_eq!(errand.tool("sqlite3", dear), "name,a\ntea,54.75\nrice,54.75\n");
    errand.file("l.xml", b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>");
    assert_has(errand.tool("xmllint", json!({"path": "l.xml"})), "encoding=\"UTF-8\"?>\n<a>é");
    assert_eq!(
        errand.tool("yq", json!({"input": "a = 2020-01-01", "from": "toml", "filter": ".a"})),
        "\"2020-01-01\"\n"
    );
}
