"""Skip-gram vectors (Mikolov et al. 2013) from a user's own text, trained by Gensim."""

import tempfile
from pathlib import Path

from spacy.language import Language

from ..corpus.documents import files_of
from ..corpus.files import CorpusError, ReadOptions
from ..corpus.running_text import read_running_lines
from ..extras import require_extra
from .writing import require_absent, whole_file

WIDTH = 100
_LEAST_COUNT = 3
# A small text is read more often, so that its words too get enough updates.
_WORDS_TO_READ, _EPOCHS = 15_000_000, range(5, 51)


def train_vectors(
    source: str | Path,
    output: Path,
    nlp: Language,
    options: ReadOptions,
    *,
    width: int = WIDTH,
    threads: int = 1,
    overwrite: bool = False,
) -> int:
    """Write a vector for each lower-cased word, in word2vec's text format. Returns their number."""
    require_extra("vectors", "gensim", "Training vectors")
    from gensim.models.word2vec import LineSentence, Word2Vec

    (path,) = files_of(source, may_be_pair=False)
    if output.resolve().is_relative_to(path.resolve()):
        raise ValueError(
            f"The vectors would be written into the text {source}. Choose another file."
        )
    require_absent(output, overwrite=overwrite)
    model = Word2Vec(sg=1, vector_size=width, min_count=_LEAST_COUNT, workers=threads)
    # Tokenized once and kept on disk, as the text may be larger than memory.
    with tempfile.TemporaryDirectory() as folder:
        tokenized = Path(folder, "tokens.txt")
        with tokenized.open("w", encoding="utf-8") as file:
            for doc in map(nlp.tokenizer, filter(None, read_running_lines(path, options))):
                print(*(token.lower_ for token in doc), file=file)
        sentences = LineSentence(str(tokenized))
        model.build_vocab(sentences)
        if len(model.wv) < 2:
            raise CorpusError(source, f"too few words occur {_LEAST_COUNT} times. Give more text.")
        epochs = min(max(_WORDS_TO_READ // model.corpus_total_words, _EPOCHS[0]), _EPOCHS[-1])
        model.train(sentences, total_words=model.corpus_total_words, epochs=epochs)
    with whole_file(output) as file:
        print(len(model.wv), width, file=file)
        for word, vector in zip(model.wv.index_to_key, model.wv.vectors, strict=True):
            print(word, *(f"{number:.5f}" for number in vector), file=file)
    return len(model.wv)
