"""Transformers of a few thousand weights, made on the spot."""

import string

import torch
import transformers

from . import toy

# Single letters spell the rest, so most words are several pieces.
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "Ann", "Bob", "Paris", "loves", "visits"]
PIECES += [*string.ascii_letters, *string.punctuation, *(f"##{c}" for c in string.ascii_letters)]
TAGS = ["O", "B-PERSON", "I-PERSON", "B-loc", "I-loc"]


def build(kind, labels=("a", "b"), positions=512):
    torch.manual_seed(0)
    vocabulary = {piece: index for index, piece in enumerate(PIECES)}
    tokenizer = transformers.BertTokenizer(
        vocab=vocabulary, do_lower_case=False, model_max_length=positions
    )
    config = transformers.BertConfig(
        vocab_size=len(PIECES),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=positions,
        initializer_range=0.1,
        id2label=dict(enumerate(labels)),
    )
    return tokenizer, getattr(transformers, f"Bert{kind}")(config)


def save(folder, tokenizer, model):
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return folder


def teacher(task, folder):
    """One that has learned the toy corpus, under other names for the labels."""
    if task == "textcat":
        tokenizer, model = build("ForSequenceClassification", [f"LABEL_{n}" for n in range(3)])
        inputs = tokenizer(list(map(toy.sentence, toy.ROWS)), padding=True, return_tensors="pt")
        labels = [list(toy.VERBS).index(row[1]) for row in toy.ROWS]
    else:
        tokenizer, model = build("ForTokenClassification", TAGS)
        words = [[*" ".join(row).split(), "."] for row in toy.ROWS]
        inputs = tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
        labels = [_first_piece_tags(row, inputs.word_ids(n)) for n, row in enumerate(toy.ROWS)]
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(60):
        optimizer.zero_grad()
        model(**inputs, labels=torch.tensor(labels)).loss.backward()
        optimizer.step()
    return save(folder, tokenizer, model)


def _first_piece_tags(row, words):
    """Later pieces are taught to be O, so that taking any but the first shows."""
    person, place = (len(row[index].split()) for index in (0, 2))
    tags = [*[1, 2][:person], 0, *[3, 4][:place], 0]
    firsts = (
        word is not None and word != before
        for before, word in zip([None, *words], words, strict=False)
    )
    return [tags[word] if is_first else 0 for word, is_first in zip(words, firsts, strict=True)]
