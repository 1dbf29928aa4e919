"""Caption pictures with a pretrained vision encoder and the translator's decoder."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import spacy
import torch
from PIL import Image, ImageOps
from spacy.tokens import Doc, DocBin
from transformers import AutoImageProcessor, AutoModel

import spacy_nnlect

# Half the usual side gives a quarter of the patches, and of the time. Photographs may want 224.
SIZE = {"height": 112, "width": 112}


def encode(nlp: spacy.Language, pictures: list[Path], encoder: str) -> Iterator[Doc]:
    """A Doc for each picture, with a vector for each of its patches. Its text is only a name."""
    processor = AutoImageProcessor.from_pretrained(encoder, size=SIZE, do_center_crop=False)
    model = AutoModel.from_pretrained(encoder)
    for path in pictures:
        picture = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
        with torch.inference_mode():
            patches = model(**processor(picture, return_tensors="pt")).last_hidden_state[0]
        yield spacy_nnlect.set_source_vectors(nlp.make_doc(path.name), patches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, nargs="+")
    parser.add_argument("--encoder", default="facebook/dinov2-small", help="a DINOv2 model")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--write", help="a new .spacy file, with X.txt as the caption of X.png")
    action.add_argument("--model", help="a trained pipeline, to print its captions")
    arguments = parser.parse_args()
    nlp = spacy.load(arguments.model) if arguments.model else spacy.blank("en")
    docs = encode(nlp, arguments.pictures, arguments.encoder)
    if arguments.model:
        for doc in nlp.pipe(docs):
            print(f"{doc.text}\t{doc._.translation}")
        return
    captions = [path.with_suffix(".txt").read_text("utf-8-sig") for path in arguments.pictures]
    if Path(arguments.write).exists():
        parser.error(f"{arguments.write} exists.")
    for path, caption in zip(arguments.pictures, captions, strict=True):
        if not caption.strip():
            parser.error(f"The caption of {path} is empty.")
    corpus = DocBin(store_user_data=True)
    for doc, caption in zip(docs, captions, strict=True):
        corpus.add(spacy_nnlect.translation_example(nlp, doc, caption).reference)
    corpus.to_disk(arguments.write)


if __name__ == "__main__":
    main()
