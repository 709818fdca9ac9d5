#include "count.h"

#include <numeric>

namespace guileless {
namespace {

// Each worker needs scratch arrays as long as the list of words.
constexpr size_t most_workers = 8;

struct Row {
    int32_t* words;
    size_t size;
    size_t worker;  // whose ids they are
    int32_t label;
};

struct Occurrence {
    int32_t row;
    int32_t next_word;  // `unknown` at the end of the row
};

// Word w has occurrences [start[w], start[w + 1]), in the order of the rows.
struct Concordance {
    Array<size_t> start;
    Array<Occurrence> occurrences;
};

// A counting sort, in which each worker takes one stretch of the rows.
Concordance list_by_word(const std::vector<Row>& rows, const SharedIds& shared, size_t words,
                         const Workers& workers) {
    size_t total = 0;
    for (const Row& row : rows) total += row.size + 8;
    const auto edges = block_edges(rows.size(), total / workers.threads + 1,
                                   [&](size_t row) { return rows[row].size; });
    std::vector<Array<size_t>> cursors(edges.size() - 1);
    workers.run(cursors.size(), [&](size_t stretch, size_t) {
        cursors[stretch].resize(words, 0);
        size_t* const sizes = cursors[stretch].data();
        for (size_t r = edges[stretch]; r < edges[stretch + 1]; ++r) {
            const Row row = rows[r];
            const int32_t* const shared_id = shared.by_own_id(row.worker);
            for (size_t i = 0; i < row.size; ++i) ++sizes[row.words[i] = shared_id[row.words[i]]];
        }
    });
    Concordance out{Array<size_t>(words + 1, 0), {}};
    for (size_t word = 0, filled = 0; word < words; out.start[++word] = filled)
        for (Array<size_t>& cursor : cursors) filled += std::exchange(cursor[word], filled);
    out.occurrences.resize(out.start.back());
    workers.run(cursors.size(), [&](size_t stretch, size_t) {
        size_t* const cursor = cursors[stretch].data();
        Occurrence* const occurrences = out.occurrences.data();
        for (size_t r = edges[stretch]; r < edges[stretch + 1]; ++r) {
            const Row row = rows[r];
            for (size_t i = 0; i < row.size; ++i)
                occurrences[cursor[row.words[i]]++] = {
                    int32_t(r), i + 1 < row.size ? row.words[i + 1] : unknown};
        }
    });
    return out;
}

// The cells of some features, as they are met. Each feature's rows must come class by class.
class Tally {
public:
    // `open` is the feature's latest cell, or `unknown`. Returns whether the feature is new.
    bool count(int32_t& open, int32_t row, int32_t label) {
        const bool is_new = open == unknown;
        if (is_new || cells_[open].label != label) {
            const int32_t feature = is_new ? int32_t(sizes_.size()) : cells_[open].feature;
            if (is_new) sizes_.push_back(0);
            ++sizes_[feature];
            open = checked_id(cells_.size());
            cells_.push_back(Cell{feature, label, row, 1, 1});
        } else {
            Cell& cell = cells_[open];
            cell.documents += std::exchange(cell.last_row, row) != row;
            ++cell.occurrences;
        }
        return is_new;
    }

    size_t features() const { return sizes_.size(); }
    size_t cells() const { return cells_.size(); }

    void move_to(Cells& out, size_t first_feature, size_t first_cell) {
        std::exclusive_scan(sizes_.begin(), sizes_.end(), sizes_.begin(), int32_t(first_cell));
        std::copy(sizes_.begin(), sizes_.end(), out.start.begin() + first_feature);
        for (const Cell& cell : cells_) {
            const int32_t at = sizes_[cell.feature]++;
            out.label[at] = cell.label;
            out.documents[at] = cell.documents;
            out.occurrences[at] = double(cell.occurrences);
        }
        *this = {};
    }

private:
    struct Cell {
        int32_t feature, label, last_row, documents;
        int64_t occurrences;
    };
    std::vector<Cell> cells_;
    std::vector<int32_t> sizes_;  // how many cells each feature has
};

Cells join(std::vector<Tally>& tallies, const Workers& workers) {
    std::vector<size_t> first_feature{0}, first_cell{0};
    for (const Tally& tally : tallies) {
        first_feature.push_back(first_feature.back() + tally.features());
        first_cell.push_back(first_cell.back() + tally.cells());
    }
    Cells out;
    out.start.resize(first_feature.back() + 1);
    out.start.back() = checked_id(first_cell.back());
    out.label.resize(first_cell.back());
    out.documents.resize(first_cell.back());
    out.occurrences.resize(first_cell.back());
    workers.run(tallies.size(), [&](size_t t, size_t) {
        tallies[t].move_to(out, first_feature[t], first_cell[t]);
    });
    return out;
}

// All bigrams with one first word lie together, so an array by second word tells them apart.
Cells count_by_word(const Concordance& listed, const std::vector<Row>& rows,
                    const Vocabulary& vocabulary, const Workers& workers) {
    const size_t words = vocabulary.words->size();
    const auto edges = block_edges(
        words, 1 << 16, [&](size_t word) { return listed.start[word + 1] - listed.start[word]; });
    const size_t blocks = edges.size() - 1;
    const bool has_bigrams = vocabulary.lengths() > 1;
    Array<int32_t> labels;
    for (const Row& row : rows) labels.push_back(row.label);
    std::vector<Tally> tallies(2 * blocks);  // the words of each block, then the bigrams of each
    std::vector<std::vector<Pair>> bigrams(blocks);
    std::vector<Array<int32_t>> scratch(workers.threads);

    workers.run(blocks, [&](size_t block, size_t worker) {
        scratch[worker].resize(words, unknown);
        int32_t* const open_bigram = scratch[worker].data();
        Tally of_words, of_bigrams;
        std::vector<Pair> met;
        for (size_t word = edges[block]; word < edges[block + 1]; ++word) {
            const size_t first_met = met.size(), end = listed.start[word + 1];
            int32_t open_word = unknown;
            for (size_t at = listed.start[word]; at < end; ++at) {
                const auto [row, next] = listed.occurrences[at];
                of_words.count(open_word, row, labels[row]);
                if (has_bigrams && next != unknown &&
                    of_bigrams.count(open_bigram[next], row, labels[row]))
                    met.push_back({int32_t(word), next});
            }
            for (size_t i = first_met; i < met.size(); ++i) open_bigram[met[i].word] = unknown;
        }
        tallies[block] = std::move(of_words);
        tallies[blocks + block] = std::move(of_bigrams);
        bigrams[block] = std::move(met);
    });

    if (has_bigrams) {
        size_t total = 0;
        for (const auto& some : bigrams) total += some.size();
        vocabulary.ngrams[0]->reserve(total);
        for (const auto& some : bigrams) {
            Array<int32_t> ids(some.size());
            vocabulary.ngrams[0]->add_all(some.data(), some.size(), ids.data());
        }
    }
    return join(tallies, workers);
}

}  // namespace

Counted count_texts(const std::vector<Text>& texts, const int32_t* labels, Tokenizer& tokenizer,
                    TokenFilter filter, const Vocabulary& vocabulary, const Workers& all_workers) {
    const std::vector<size_t> edges = text_blocks(texts);
    const size_t blocks = edges.size() - 1;
    std::vector<Array<int32_t>> ids(blocks);
    std::vector<NewWords> new_words(blocks);
    std::vector<Row> rows(checked_id(texts.size()));
    std::vector<WordReader> readers(all_workers.needed_for(blocks), {tokenizer, filter, nullptr});
    Counted out;
    out.fingerprint.resize(texts.size());
    all_workers.run(blocks, [&](size_t block, size_t worker) {
        Array<int32_t> read;
        for (size_t row = edges[block]; row < edges[block + 1]; ++row) {
            const size_t before = read.size();
            out.fingerprint[row] = readers[worker].read(texts[row], read);
            rows[row] = {nullptr, read.size() - before, worker, labels[row]};
        }
        ids[block] = read;  // a copy has no spare room
        int32_t* words = ids[block].data();
        for (size_t row = edges[block]; row < edges[block + 1]; words += rows[row++].size)
            rows[row].words = words;
        new_words[block] = readers[worker].take_new_words(worker);
    });

    SharedIds shared(*vocabulary.words, readers.size());
    for (const NewWords& words : new_words) shared.add(words);
    std::stable_sort(rows.begin(), rows.end(), [](auto& a, auto& b) { return a.label < b.label; });
    const Workers workers = all_workers.at_most(std::min(readers.size(), most_workers));
    const Concordance listed = list_by_word(rows, shared, vocabulary.words->size(), workers);
    ids.clear();
    out.cells = count_by_word(listed, rows, vocabulary, workers);
    return out;
}

}  // namespace guileless
