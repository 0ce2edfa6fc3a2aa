"""An untrained model of eight words, small enough to train in a test."""

import needs
from sheets import answers, questions

import wardround

WORDS = ["<unk>", "<start>", "<end>", "A", "B", "Answer:", "TOOL:segment", "user"]
TEMPLATE = (
    "{% for m in messages %}<start>{{ m.role }} {{ m.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}<start>assistant {% endif %}"
)


def model(folder="tiny"):
    needs.module("trl")
    tokenizers, transformers = needs.module("tokenizers"), needs.module("transformers")
    words = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: at for at, word in enumerate(WORDS)}, "<unk>")
    )
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    special = {"unk_token": "<unk>", "bos_token": "<start>", "eos_token": "<end>"}
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, **special)
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(folder)
    transformers.set_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    config = transformers.LlamaConfig(
        vocab_size=len(WORDS), num_attention_heads=2, initializer_range=0.15, **sizes
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    return folder


def distinct(count, name="cases.csv", start=0, **columns):
    def question(n):
        return " ".join(f"w{start + n}x{at}" for at in range(30))

    return questions(count, name, **{"question": question} | columns)


def corpus(count=8, **columns):
    said = answers("said.csv", ["Answer: A"] * count)
    (run,) = wardround.run(distinct(count, **columns), said)
    return wardround.export_corpus(run.id, "corpus").path
