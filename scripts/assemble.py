"""Join trained pipelines into one, which takes the first one's language and tokenizer.

`spacy assemble` refuses a source in another language, which a translator often is.
"""

import sys

import spacy

if __name__ == "__main__":
    output, *sources = sys.argv[1:]
    parts = [spacy.load(source) for source in sources]
    tokenizer = parts[0].config["nlp"]["tokenizer"]
    nlp = spacy.blank(parts[0].lang, config={"nlp": {"tokenizer": tokenizer}})
    for part in parts:
        for name in part.pipe_names:
            nlp.add_pipe(name, source=part)
    nlp.to_disk(output)
    print(f"Saved {', '.join(nlp.pipe_names)} in {output}")
