import csv
import random

import pytest

from parakeet import ParakeetError
from parakeet.data.corpus import read_corpus
from tests.support import write_corpus, write_sound

ONE, TWO = "Well, it cost 1,000 pounds.", 'She said "no", twice.'
PLAIN = [(ONE, ""), (TWO, "")]
SPOKEN = [(ONE, "ann"), (TWO, "bob")]
ESCAPED = TWO.replace('"', '""')


@pytest.fixture
def folder(tmp_path):
    return write_corpus(tmp_path / "corpus", 6)


def read(folder, text=None, **options):
    if text is not None:
        (folder / "metadata.csv").write_bytes(text.encode())
    return [(clip.text, clip.speaker) for clip in read_corpus(folder, True, **options)]


def problems(folder, text=None, **options):
    with pytest.raises(ParakeetError) as refusal:
        read(folder, text, **options)
    return [line.strip() for line in str(refusal.value).splitlines()[1:]]


@pytest.mark.parametrize(
    "text",
    [
        *(f"clip0{mark}{ONE}\nclip1{mark}{TWO}" for mark in ("|", "\t", ";", ",", " | ")),
        f"clip0|Well, it cost £1,000.|{ONE}\nclip1|{TWO}|{TWO}\n",
        f"clip0|Well, it cost £1,000.|{ONE}\nclip1|{TWO}|\n",
        f"\ufeffclip0|{ONE}||\r\n\r\n||\r\n  wavs/clip1.wav |  {TWO.replace(' ', '  ')} |\r\n",
        f"clip0||{ONE}\nclip1||{TWO}",
        f'clip0,"{ONE}",\nclip1,"{ESCAPED}",""',
        f'clip0|{ONE}\nclip1|"{ESCAPED}"',
        f'"clip0"|"{ONE}"\n"clip1"|"{ESCAPED}"',
        f"file_name,transcription\nclip0,{ONE}\nclip1,{TWO}",
        f"file|words\nclip0|{ONE}\nclip1|{TWO}",
        f"My corpus\n\nID;Text\nclip0;{ONE}\nclip1;{TWO}",
        f"id|Normalized Text|text\nclip0|{ONE}|a\nclip1|{TWO}|b",
        f",path,sentence,duration\n0,clip0,{ONE},1.5\n1,clip1,{TWO},",
    ],
)
def test_transcripts_as_people_save_them(folder, text):
    assert read(folder, text) == PLAIN


@pytest.mark.parametrize(
    "text",
    [
        *(f"clip0{x}ann{x}{ONE}\nclip1{x}bob{x}{TWO}" for x in "|\t;,"),
        *(f"clip0{x}{ONE}{x}ann\nclip1{x}{TWO}{x}bob" for x in "|\t;,"),
        f"clip0|{ONE}|{ONE}|ann\nclip1|{TWO}|{TWO}|bob",
        f"audio_file|text|speaker_name\nclip0|{ONE}|ann\nclip1|{TWO}|bob",
        f"id, text, speaker\nclip0, {ONE}, ann\nclip1, {TWO}, bob",
        f"recording|speaker|words\nclip0|ann|{ONE}\nclip1|bob|{TWO}",
        f"client_id\tpath\tsentence\tage\nann\tclip0.wav\t{ONE}\nbob\tclip1.wav\t{TWO}\t30",
    ],
)
def test_speakers(folder, text):
    assert read(folder, text) == SPOKEN


@pytest.mark.parametrize("mark", [",", ", "])
def test_bare_commas_never_cut_a_transcript_short(folder, mark):
    texts = ["Run away, run away now!", "It rained,", "So it goes."]
    lines = [f"clip{index}{mark}{text}" for index, text in enumerate(texts)]
    assert read(folder, "\n".join(lines)) == [(text, "") for text in texts]


@pytest.mark.parametrize("mark", "|\t;,")
def test_an_unpaired_quote_is_text(folder, mark):
    text = f'clip0{mark}"One\nclip1{mark}Two."\nclip2{mark}"Three," he said.'
    assert read(folder, text) == [('"One', ""), ('Two."', ""), ('"Three," he said.', "")]


@pytest.mark.parametrize("seed", range(20))
def test_what_a_spreadsheet_writes_is_read_back(folder, seed):
    rng = random.Random(seed)
    words = ["Yes,", "no;", '"so"', "1,000", "it's", "café", "well,then", 'a"b', "rain"]
    rows = [
        (f"clip{index}", " ".join(rng.choices(words, k=6)) + ".", rng.choice(["Ann Lee", "7"]))
        for index in range(6)
    ]
    order = rng.choice([(0, 1), (0, 1, 2), (0, 2, 1)])
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    with (folder / "metadata.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=rng.choice("|\t;,"), quoting=quoting)
        writer.writerows([row[index] for index in order] for row in rows)
    assert read(folder) == [(text, speaker * (2 in order)) for _, text, speaker in rows]


@pytest.mark.parametrize(
    "text",
    [
        "clip0|yes|ann\nclip1|no|bob",
        "clip0|ann\nclip1|bob\nclip2|ann",
        "clip0|Dr. Ann B. Lee Jr.|Good morning.\nclip1|Dr. Ann B. Lee Jr.|Good night.",
        "clip0|Good morning.|1.52\nclip1|Good night.|0.98",
        "clip0, Well, good morning.\nclip1, Yes, good night.",
    ],
)
def test_doubt_says_how_to_choose(folder, text):
    with pytest.raises(ParakeetError, match=r'line 1: .*data\.columns "\[id, speaker, text\]"'):
        read(folder, text)


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        ("clip0|yes|ann", "id text speaker", ("yes", "ann")),
        ("clip0|yes|ann", "id speaker text", ("ann", "yes")),
        ("clip0|1|one", "id text normalized", ("one", "")),
        ("id|text|speaker\nclip0|yes|ann", "id text skip", ("yes", "")),
        ("ann|clip0|yes", "speaker id text", ("yes", "ann")),
        ("clip0,Well,no", "id text", ("Well,no", "")),
        (f"clip0, {ONE}", "id text", (ONE, "")),
    ],
)
def test_named_columns(folder, text, columns, expected):
    assert read(folder, text, columns=columns.split()) == [expected]


@pytest.mark.parametrize("columns", ["id speaker", "id text text", "id text speeker"])
def test_wrong_column_names(folder, columns):
    with pytest.raises(ParakeetError, match=r"data\.columns is .* id and text once each"):
        read(folder, columns=columns.split())


@pytest.mark.parametrize("text", ["clip0\nclip1", "id|speaker\nclip0|ann"])
def test_metadata_without_transcripts_serves_only_a_vocoder(folder, text):
    with pytest.raises(ParakeetError, match="no transcripts"):
        read(folder, text)
    assert read_corpus(folder)[0].id == "clip0"


def test_all_problems_are_listed_at_once_in_order(folder):
    text = (
        "clip0|ann|Too long.\nclip1|ann|\n\nclip9|bob|Lost.\nclip0|bob|Again.\n"
        "clip2||Whose?\nclip3|ann|This|or that.\nclip4|ann|...\nclip5|bob|Fine."
    )
    found = problems(folder, text, check=lambda clip: "8 tokens" if "long" in clip.text else None)
    assert [line.removeprefix("metadata.csv, line ").split(";")[0] for line in found] == [
        "1: 8 tokens",
        "2: the transcript of clip1 is empty",
        "4: no audio file is named 'clip9'",
        "5: clip0 is repeated from line 1",
        "6: the speaker is missing",
        "7: there are 4 fields, not the 3 of [id, speaker, text]",
        "8: the transcript of clip4 has no words: '...'",
    ]


def test_a_speaker_has_one_spelling(folder):
    assert problems(folder, "clip0|ann|One.\nclip1|Ann|Two.") == [
        "metadata.csv, line 2: the speaker Ann is ann in metadata.csv, line 1; use one spelling"
    ]


def beside(folder, files):
    for name, text in files.items():
        if text is None:
            write_sound(folder / name)
        else:
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def test_transcripts_beside_the_audio(tmp_path):
    files = {"ann/x/a.1.wav": None, "ann/x/a.1.TXT": "\ufeff" + ONE.replace(" ", "\r\n", 1)}
    files |= {"bob/a.flac": None, "bob/a.lab": TWO, "bob/a.txt": TWO + "\n", "README.txt": "Hi"}
    assert read(beside(tmp_path, files)) == PLAIN
    assert read(tmp_path, columns=["speaker"]) == SPOKEN
    assert [clip.place for clip in read_corpus(tmp_path, True)] == ["ann/x/a.1.TXT", "bob/a.lab"]
    with pytest.raises(ParakeetError, match=r"has no metadata\.csv"):
        read(tmp_path, columns=["id", "text"])


def test_problems_beside_the_audio(tmp_path):
    files = {f"x/{name}.wav": None for name in "abcdef"} | {"x/f.flac": None, "z.wav": None}
    with pytest.raises(ParakeetError, match=r"no transcripts.*\.txt or \.lab"):
        read(beside(tmp_path, files))
    texts = {"x/b.txt": " \n", "x/c.txt": b"caf\xe9", "x/d.txt": "One.", "x/d.lab": "Two."}
    texts |= {"x/e.lab": "0 2500000 sil\n2500000 4100000 w", "x/f.txt": "Six.", "z.txt": "Last."}
    found = problems(beside(tmp_path, texts), columns=["speaker"])
    causes = ["no transcript", "is empty", "UTF-8", "differ", "times", "share the id", "no speaker"]
    for line, name, cause in zip(found, "abcdefz", causes, strict=True):
        assert line.removeprefix("x/").startswith(name) and cause in line
