// The time goes to waiting for memory, so a row is taken in passes (keys, look-ups, sums), and
// each pass asks for what the next one reads.
#include "predict.h"

#include <array>
#include <cmath>

#include "grams.h"
#include "vectors.h"

namespace guileless {
namespace {

constexpr size_t small_counts = 16;
constexpr double tie = 1e-9;  // as `TOLERANCE` in model/scores.py

std::array<double, 5> values_of(double count) {
    const double log = 1 + std::log(count);
    return {1, count, log, count * count, log * log};
}

const auto small_values = [] {
    std::array<std::array<double, 5>, small_counts + 1> values{};
    for (size_t count = 1; count <= small_counts; ++count) values[count] = values_of(double(count));
    return values;
}();

void fill_worth(const ColumnTable& column, size_t count, double* worth) {
    const auto values = values_of(double(count));
    for (size_t slot = 0; slot < column.values.size(); ++slot)
        worth[slot] = values[size_t(column.values[slot])] * column.steps[slot];
}

// The features that have a record.
struct Found {
    uint32_t record, count;
};

enum class Match : uint32_t { none, other, whole_and_once };

struct Adding {
    const ColumnTable& column;
    const Feature* features;
    const uint32_t* records;
    size_t size;
    // Each has room for all the features.
    Match* kinds;
    Found* found;
    uint32_t* whole;
    const double* small_worth;
    double *spare_worth, *sums;
};

// Adds four whole records at once, which spares three of every four trips to the sums.
template <class Weight>
ALWAYS_INLINE void add_four(const FeatureTable& table, const uint32_t* records,
                            const double* __restrict worth, double* __restrict sums) {
    const uint8_t* of[4];
    for (size_t r = 0; r < 4; ++r) of[r] = table.record(records[r]).weights;
    for (size_t i = 0; i < table.slots; ++i) {
        auto weight = [&](size_t r) { return widened(read_at<Weight>(of[r], i)); };
        sums[i] += worth[i] * ((weight(0) + weight(1)) + (weight(2) + weight(3)));
    }
}

// Each slot has its own sum, so vector instructions give the same bits as plain ones.
template <class Weight>
ALWAYS_INLINE void add_records(const Adding& job) {
    const FeatureTable table = job.column.features;
    double* __restrict const sums = job.sums;
    // Each record's size is read in a pass of its own, so that the cache misses overlap.
    for (size_t i = 0; i < job.size; ++i) {
        const bool is_known = job.records[i] != no_record;
        const bool is_whole = table.is_whole(is_known ? job.records[i] : 0);
        job.kinds[i] = Match(is_known * (1 + (is_whole & (job.features[i].count == 1))));
    }
    Found* end = job.found;
    size_t whole = 0;
    for (size_t i = 0; i < job.size; ++i) {
        const Match kind = job.kinds[i];
        const Found found = *end = {job.records[i], job.features[i].count};
        job.whole[whole] = found.record;
        whole += kind == Match::whole_and_once;
        end += kind == Match::other;
    }
    for (; whole % 4; --whole) *end++ = {job.whole[whole - 1], 1};
    for (size_t r = 0; r < whole; r += 4)
        add_four<Weight>(table, job.whole + r, job.small_worth, sums);

    for (const Found* found = job.found; found < end; ++found) {
        if (found->count > small_counts) fill_worth(job.column, found->count, job.spare_worth);
        const double* __restrict const worth =
            found->count > small_counts ? job.spare_worth
                                        : job.small_worth + (found->count - 1) * table.slots;
        const Record record = table.record(found->record);
        auto weight = [&](size_t i) { return widened(read_at<Weight>(record.weights, i)); };
        if (!record.slots) {
            for (size_t i = 0; i < record.size; ++i) sums[i] += worth[i] * weight(i);
        } else if (record.has_wide_slots) {
            for (size_t i = 0; i < record.size; ++i) {
                const size_t slot = read_at<uint16_t>(record.slots, i);
                sums[slot] += worth[slot] * weight(i);
            }
        } else {
            for (size_t i = 0; i < record.size; ++i)
                sums[record.slots[i]] += worth[record.slots[i]] * weight(i);
        }
    }
}

void require(bool condition) {
    if (!condition) throw std::invalid_argument("its formula doesn't fit its tables");
}

void check(const ColumnTable& column, size_t classes) {
    const size_t slots = column.features.slots;
    auto are_lengths = [](size_t shortest, size_t longest) {
        return 0 < shortest && shortest <= longest && longest <= Kernel::longest_ngram;
    };
    require(are_lengths(column.shortest, column.longest));
    require(column.values.size() == slots && column.steps.size() == slots);
    for (const Value value : column.values) require(value <= Value::log_squared);
    require(!column.spelling || column.spelling->slot < slots);
    for (const Channel& channel : column.channels) {
        require(channel.cells < slots && classes <= slots - channel.cells);
        for (const auto& spread : channel.spreads)
            require(spread.slot < slots && spread.per_class.size() == classes);
        if (const auto& length = channel.length)
            require(length->slot.value_or(0) < slots && length->value <= Value::log_squared &&
                    are_lengths(length->shortest, length->longest));
    }
}

}  // namespace

// What one table makes of a row.
struct Kernel::Sums {
    std::vector<double> of_slot;
    // For each n-gram length and `Value`: the sum over all features, known or not.
    std::array<std::array<double, 5>, longest_ngram + 1> of_all;
};

struct Kernel::Scratch {
    Tokens tokens;
    Array<uint64_t> words, ngrams;
    Array<uint32_t> kept, places, records;  // `kept`: which token each word is
    Array<Feature> features;
    std::array<size_t, longest_ngram + 1> ends;  // of each length's features
    Array<Found> found;
    Array<uint32_t> whole;
    Array<Match> kinds;
    GramCutter cutter;
    std::vector<Sums> sums;
    std::vector<double> logits, worth;

    // Appends the distinct keys among n, and gives the new number of features.
    template <class Expect>
    size_t collect(const uint64_t* keys, size_t n, size_t size, Expect expect) {
        int bits = 4;
        while ((size_t{1} << bits) < (n < 4096 ? 8 : 2) * n) ++bits;
        if (places.size() < size_t{1} << bits) places.resize(size_t{1} << bits);
        if (features.size() < size + n + 2) features.resize(size + n + 2);
        uint32_t* const place = places.data();
        std::memset(place, 0, sizeof(uint32_t) << bits);
        // Features count from 1, as an empty place holds 0.
        Feature* const distinct = features.data() + size;
        const uint64_t scramble = process_secret.first | 1;
        uint32_t next = 1;
        for (size_t i = 0; i < n; ++i) {
            const uint64_t key = keys[i];
            expect(key);
            distinct[next] = {key, 0, uint32_t(i)};
            size_t at = key * scramble >> (64 - bits);
            // `&` and no `if`: new and repeated keys take the same, predictable, path.
            while ((place[at] != 0) & (distinct[place[at]].key != key))
                at = (at + 1) & ((size_t{1} << bits) - 1);
            const uint32_t is_new = place[at] == 0;
            ++distinct[place[at] |= next & -is_new].count;
            next += is_new;
        }
        return size + next - 1;
    }

    const Feature& feature(size_t i) const { return features[i + 1]; }
};

Kernel::Kernel(Secret secret, std::vector<ColumnTable> tables, Known known,
               std::vector<double> bias, std::vector<double> log_factors, int vector_bits)
    : secret_(secret),
      tables_(std::move(tables)),
      known_(known),
      bias_(std::move(bias)),
      log_factors_(std::move(log_factors)),
      vector_bits_(vector_bits) {
    require(classes() > 0 && log_factors_.size() == classes());
    require(known.table < tables_.size() && known.length <= longest_ngram);
    require(known.slot < tables_[known.table].features.slots);
    for (const ColumnTable& column : tables_) {
        check(column, classes());
        auto& worth = worth_.emplace_back(small_counts * column.features.slots);
        for (size_t count = 1; count <= small_counts; ++count)
            fill_worth(column, count, &worth[(count - 1) * column.features.slots]);
    }
}

void Kernel::read(size_t t, const Text& text, Scratch& scratch) const {
    const ColumnTable& column = tables_[t];
    column.tokenizer->split(text, scratch.tokens);
    const Tokens& tokens = scratch.tokens;
    if (scratch.words.size() <= tokens.size) {
        scratch.words.resize(tokens.size + 1);
        scratch.ngrams.resize(tokens.size + 1);
        scratch.kept.resize(tokens.size + 1);
    }
    const Secret secret = secret_;
    const bool is_filtered = column.filter.stop_words || column.filter.drop_single_characters;
    uint64_t *const words = scratch.words.data(), *const ngrams = scratch.ngrams.data();
    size_t n = 0;
    for (size_t i = 0; i < tokens.size; ++i) {
        const size_t start = tokens.starts[i];
        words[n] = Word(&tokens.bytes[start], tokens.starts[i + 1] - start, secret).key;
        scratch.kept[n] = uint32_t(i);
        n += !is_filtered || column.filter.keeps(tokens.word(i));
    }

    if (scratch.sums.size() <= t) scratch.sums.resize(t + 1);
    Sums& sums = scratch.sums[t];
    sums.of_all = {};
    size_t size = scratch.ends[0] = 0;
    for (size_t length = 1; length <= column.longest; ++length) {
        const uint64_t* const prefixes = length <= 2 ? words : ngrams;
        if (length > 1) {
            n -= n > 0;
            for (size_t i = 0; i < n; ++i) ngrams[i] = secret.key(prefixes[i], words[i + length - 1]);
        }
        if (length >= column.shortest)
            size = with_types(column.features.weight_bytes, [&](auto key, auto) {
                const Index<decltype(key)> index{column.features.index, column.features.homes};
                return scratch.collect(length == 1 ? words : ngrams, n, size,
                                       [&](uint64_t key) { index.expect(key); });
            });
        scratch.ends[length] = size;
        std::array<double, 5> total{};
        for (size_t i = scratch.ends[length - 1]; i < size; ++i) {
            const uint32_t count = scratch.feature(i).count;
            const auto values = count <= small_counts ? small_values[count] : values_of(count);
            for (size_t v = 0; v < total.size(); ++v) total[v] += values[v];
        }
        sums.of_all[length] = total;
    }
    sums.of_slot.assign(column.features.slots, 0);
    add(t, 0, size, scratch, sums.of_slot.data());
}

void Kernel::add(size_t t, size_t first, size_t last, Scratch& scratch, double* sums) const {
    scratch.records.resize(last - first);
    add_features(t, &scratch.feature(first), last - first, scratch, scratch.records.data(), sums);
    if (tables_[t].spelling) spell(t, first, std::min(last, scratch.ends[1]), scratch, sums);
}

void Kernel::spell(size_t t, size_t first, size_t last, Scratch& scratch, double* sums) const {
    const ColumnTable& column = tables_[t];
    const FeatureTable table = column.features;
    const Secret secret = secret_.for_grams();
    const Spelling spelling = *column.spelling;
    const auto value = size_t(column.values[spelling.slot]);
    Feature run[256];
    uint32_t records[std::size(run)];
    size_t n = 0;
    with_types(table.weight_bytes, [&](auto key, auto weight) {
        const Index<decltype(key)> index{table.index, table.homes};
        for (size_t i = first; i < last; ++i) {
            if (scratch.records[i - first] != no_record) {
                const Record record = table.record(scratch.records[i - first]);
                if (record.slot(0) == 0 && read_at<decltype(weight)>(record.weights) != 0) continue;
            }
            const Feature feature = scratch.feature(i);
            const Word word = scratch.tokens.word(scratch.kept[feature.token]);
            size_t grams = 0;
            scratch.cutter.cut({word.data, word.size}, [&](const Word& gram) {
                run[n] = {Word(gram.data, gram.size, secret).key, feature.count, 0};
                index.expect(run[n].key);
                ++grams;
                if (++n == std::size(run)) add_features(t, run, std::exchange(n, 0), scratch, records, sums);
            });
            sums[spelling.slot] += double(grams) * spelling.each * values_of(feature.count)[value];
        }
    });
    add_features(t, run, n, scratch, records, sums);
}

void Kernel::add_features(size_t t, const Feature* features, size_t n, Scratch& scratch,
                             uint32_t* records, double* sums) const {
    const ColumnTable& column = tables_[t];
    const FeatureTable table = column.features;
    if (scratch.worth.size() < table.slots) scratch.worth.resize(table.slots);
    if (scratch.found.size() < n) {
        scratch.found.resize(n);
        scratch.whole.resize(n);
        scratch.kinds.resize(n);
    }
    with_types(table.weight_bytes, [&](auto key, auto weight) {
        const Index<decltype(key)> index{table.index, table.homes};
        for (size_t i = 0; i < n; ++i) {
            const uint32_t record = records[i] = index.find(features[i].key);
            const uintptr_t start = uintptr_t(table.start_of(record != no_record ? record : 0));
            prefetch(reinterpret_cast<const void*>(start));
            prefetch(reinterpret_cast<const void*>(start + 64));
        }
        if (table.record_bytes == 0) return;
        const Adding job{column,
                         features,
                         records,
                         n,
                         scratch.kinds.data(),
                         scratch.found.data(),
                         scratch.whole.data(),
                         worth_[t].data(),
                         scratch.worth.data(),
                         sums};
        vectorised([&] { add_records<decltype(weight)>(job); }, vector_bits_);
    });
}

double Kernel::scale(const Channel& channel, const Sums& sums, const Scratch& scratch) const {
    double scale = 1;
    if (const auto& length = channel.length) {
        double squared = length->slot ? sums.of_slot[*length->slot] : 0;
        for (size_t n = length->shortest; n <= length->longest; ++n)
            squared += length->each * sums.of_all[n][size_t(length->value)];
        if (squared > 1e-100) scale = 1 / std::sqrt(squared);
    }
    const double known_words = scratch.sums[known_.table].of_slot[known_.slot];
    return channel.power && known_words > 1 ? scale * std::pow(known_words, -channel.power) : scale;
}

void Kernel::finish(size_t row, const double* addend, Scratch& scratch,
                       const Answers& out) const {
    const size_t k = classes();
    scratch.logits = bias_;
    double* __restrict const logits = scratch.logits.data();
    auto gain = [&](double times, const double* per_class) {
        vectorised([=] { add_scaled(logits, times, per_class, k); }, k < 16 ? 0 : vector_bits_);
    };
    for (size_t t = 0; t < tables_.size(); ++t) {
        const Sums& sums = scratch.sums[t];
        for (const Channel& channel : tables_[t].channels) {
            const double times = scale(channel, sums, scratch);
            gain(times, &sums.of_slot[channel.cells]);
            for (const auto& spread : channel.spreads)
                gain(times * sums.of_slot[spread.slot], spread.per_class.data());
        }
    }
    if (addend) gain(1, addend + row * k);

    const Sums& counted = scratch.sums[known_.table];
    if (out.known_words) out.known_words[row] = std::round(counted.of_slot[known_.slot]);
    if (out.words) out.words[row] = counted.of_all[known_.length][size_t(Value::count)];
    if (out.logits) std::copy(logits, logits + k, out.logits + row * k);

    double best = -HUGE_VAL;
    for (size_t c = 0; c < k; ++c) best = std::max(best, logits[c] + log_factors_[c]);
    size_t choice = 0;
    while (choice + 1 < k && logits[choice] + log_factors_[choice] < best - tie) ++choice;
    if (out.choice) out.choice[row] = int64_t(choice);

    if (!out.confidence && !out.probabilities) return;
    const double highest = *std::max_element(logits, logits + k);
    double total = 0;
    for (size_t c = 0; c < k; ++c) total += logits[c] = std::exp(logits[c] - highest);
    if (out.confidence) out.confidence[row] = logits[choice] / total;
    if (out.probabilities)
        for (size_t c = 0; c < k; ++c) out.probabilities[row * k + c] = logits[c] / total;
}

size_t Kernel::rows_of(const Columns& columns) const {
    bool fit = columns.size() == tables_.size();
    for (const auto* column : columns) fit = fit && column->size() == columns[0]->size();
    if (!fit) throw std::invalid_argument("each table needs a column, and all of one length");
    return columns[0]->size();
}

void Kernel::answer(const Columns& columns, const double* addend, const Answers& out,
                       const Workers& workers) const {
    const auto edges = block_edges(rows_of(columns), 1 << 15, [&](size_t row) {
        size_t cost = classes();
        for (const auto* column : columns) cost += (*column)[row].size;
        return cost;
    });
    struct alignas(128) Own : Scratch {};
    std::vector<Own> scratch(workers.needed_for(edges.size() - 1));
    workers.run(edges.size() - 1, [&](size_t block, size_t worker) {
        for (size_t row = edges[block]; row < edges[block + 1]; ++row) {
            for (size_t t = 0; t < columns.size(); ++t) read(t, (*columns[t])[row], scratch[worker]);
            finish(row, addend, scratch[worker], out);
        }
    });
}

void Kernel::answer(const Text& text, const Answers& out) const {
    // Taken out while in use: the tokenizer can call Python, which could call this again.
    thread_local std::unique_ptr<Scratch> spare;
    auto scratch = spare ? std::move(spare) : std::make_unique<Scratch>();
    for (size_t t = 0; t < tables_.size(); ++t) read(t, text, *scratch);
    finish(0, nullptr, *scratch, out);
    if (text.size < 1 << 16) spare = std::move(scratch);
}

Parts Kernel::parts(const Columns& columns, size_t t, const std::vector<size_t>& slots) const {
    if (rows_of(columns) != 1) throw std::invalid_argument("expected one row");
    const ColumnTable& column = tables_.at(t);
    Scratch scratch;
    if (t != known_.table) read(known_.table, columns[known_.table]->front(), scratch);
    read(t, columns[t]->front(), scratch);
    Parts out;
    for (const Channel& channel : column.channels)
        out.scales.push_back(scale(channel, scratch.sums[t], scratch));
    std::vector<double> sums;
    for (size_t length = column.shortest; length <= column.longest; ++length) {
        for (size_t i = scratch.ends[length - 1]; i < scratch.ends[length]; ++i) {
            sums.assign(column.features.slots, 0);
            add(t, i, i + 1, scratch, sums.data());
            out.token.push_back(int32_t(scratch.feature(i).token));
            out.length.push_back(int32_t(length));
            out.count.push_back(int32_t(scratch.feature(i).count));
            out.is_known.push_back(scratch.records[0] != no_record);
            for (const size_t slot : slots) out.sums.push_back(sums.at(slot));
        }
    }
    return out;
}

}  // namespace guileless
