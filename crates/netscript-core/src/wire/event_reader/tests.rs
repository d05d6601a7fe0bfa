use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const PIECES: &[&[u8]] = &[b"data", b"id", b":", b" ", b"\r", b"\n", b"x", b"\xc3", b"\xa9"];

/// The blocks in `stream` when it comes in chunks of `sizes`, and whether it ended between blocks.
fn read(stream: &[u8], sizes: &[usize], limit: usize) -> Result<(Vec<Block>, bool), Unreadable> {
    let (mut reader, mut blocks) = (EventReader::new(limit), Vec::new());
    let (mut rest, mut sizes) = (Bytes::copy_from_slice(stream), sizes.iter().cycle());
    while !rest.is_empty() {
        let mut chunk = rest.split_to(rest.len().min(*sizes.next().unwrap()));
        while let Some(block) = reader.read(&mut chunk)? {
            blocks.push(block);
        }
    }
    Ok((blocks, reader.is_between_blocks()))
}

fn block() -> impl Strategy<Value = Block> {
    let line = "[ :a{}é😀\u{feff}\u{2028}]{0,8}";
    let fields = ("[a-z]{0,5}", option::of(line), option::of(any::<u64>()), vec(line, 1..4));
    fields.prop_map(|(event, id, retry, data)| Block {
        event,
        id,
        retry: retry.map(Duration::from_millis),
        data: Some(data.join("\n")),
    })
}

/// Writes blocks with a line ending, a spelling and some noise picked by each of `choices`.
fn write(blocks: &[Block], choices: &[usize]) -> String {
    let mut choices = choices.iter().cycle();
    let mut choose = |options: &[&'static str]| options[choices.next().unwrap() % options.len()];
    let mut lines = Vec::new();
    for block in blocks {
        let retry = block.retry.map(|retry| retry.as_millis().to_string());
        let data = block.data.iter().flat_map(|data| data.split('\n')).map(|line| ("data", line));
        let fields =
            [("event", Some(&block.event)), ("id", block.id.as_ref()), ("retry", retry.as_ref())];
        let fields = fields.into_iter().filter_map(|(name, value)| Some((name, &**value?)));
        for (name, value) in fields.chain(data) {
            let separator = match value.chars().next() {
                None => choose(&["", ":", ": "]),
                Some(' ') => ": ",
                Some(_) => choose(&[":", ": "]),
            };
            lines.push(format!("{name}{separator}{value}"));
            let noise = choose(&["", "", ":", ": data: no", "other: field", "retry: soon"]);
            lines.extend((!noise.is_empty()).then(|| noise.to_owned()));
        }
        lines.push(String::new());
        lines.extend(choose(&["", "\n", ": ping\n\n"]).lines().map(str::to_owned));
    }
    let mut stream = choose(&["", "\u{feff}"]).to_owned();
    for line in lines {
        stream += &line;
        // After a CR, a blank line's LF would read as the rest of a CRLF.
        let endings =
            if stream.ends_with('\r') { &["\r", "\r\n"][..] } else { &["\n", "\r", "\r\n"] };
        stream += choose(endings);
    }
    stream
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn blocks_survive_any_chunking_and_line_ending(
        blocks in vec(block(), 0..6),
        choices in vec(0..36_usize, 1..50),
        sizes in vec(1..40_usize, 1..20),
    ) {
        let stream = write(&blocks, &choices);
        for sizes in [&sizes[..], &[1], &[usize::MAX]] {
            prop_assert_eq!(read(stream.as_bytes(), sizes, 1000), Ok((blocks.clone(), true)));
        }
    }

    #[test]
    fn a_cut_stream_gives_only_whole_blocks(
        blocks in vec(block(), 1..4),
        choices in vec(0..36_usize, 1..50),
        cut in any::<prop::sample::Index>(),
    ) {
        let stream = write(&blocks, &choices);
        let (found, _) = read(&stream.as_bytes()[..cut.index(stream.len())], &[7], 1000).unwrap();
        prop_assert!(blocks.starts_with(&found));
    }

    #[test]
    fn chunking_never_changes_the_verdict(
        pieces in vec(prop::sample::select(PIECES), 0..40),
        sizes in vec(1..6_usize, 1..10),
        limit in 1..30_usize,
    ) {
        let stream = pieces.concat();
        prop_assert_eq!(read(&stream, &sizes, limit), read(&stream, &[usize::MAX], limit));
    }
}

#[test]
fn an_unfinished_block_is_noticed() {
    for stream in ["data", "data: 1", "data: 1\n", "data: 1\r\n", "event: done\r"] {
        assert_eq!(read(stream.as_bytes(), &[3], 100), Ok((Vec::new(), false)), "{stream:?}");
    }
}

#[test]
fn the_limit_holds_for_each_block_and_not_for_the_stream() {
    let many = "data: 1234\n\n: ping\n".repeat(50);
    assert_eq!(read(many.as_bytes(), &[64], 10).unwrap().0.len(), 50);
    for stream in ["data: 12345", "data: 1\ndata: 2\n", ": an endless comment"] {
        assert_eq!(read(stream.as_bytes(), &[4], 10), Err(Unreadable::TooLarge), "{stream:?}");
    }
}

#[test]
fn bad_text_is_refused() {
    assert_eq!(read(b"data: \xff\n\n", &[64], 100), Err(Unreadable::NotUtf8));
}
