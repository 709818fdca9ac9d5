#include "descent.h"

#include <cmath>
#include <cstring>

#include "vectors.h"

namespace guileless {
namespace {

// Left to themselves, compilers vectorise the loop over a row's entries instead of the lanes.
#ifdef __GNUC__
typedef float Eight __attribute__((vector_size(32), aligned(4), may_alias));
#else
struct Eight {
    float lane[8];
    Eight operator*(const Eight& other) const {
        Eight out;
        for (int i = 0; i < 8; ++i) out.lane[i] = lane[i] * other.lane[i];
        return out;
    }
    Eight operator*(float x) const { return *this * Eight{{x, x, x, x, x, x, x, x}}; }
    void operator+=(const Eight& other) {
        for (int i = 0; i < 8; ++i) lane[i] += other.lane[i];
    }
};
#endif

// As a template's argument, `Eight` would lose its loose alignment.
template <size_t N>
struct Storage {
    Eight part[N / 8];
};
template <>
struct Storage<1> {
    float part[1];
};

template <size_t N>
struct Lanes : Storage<N> {
    static constexpr size_t parts = (N + 7) / 8;
    using Storage<N>::part;

    ALWAYS_INLINE float& operator[](size_t lane) { return reinterpret_cast<float*>(part)[lane]; }
    ALWAYS_INLINE float operator[](size_t lane) const {
        return reinterpret_cast<const float*>(part)[lane];
    }
    ALWAYS_INLINE void add(const Lanes& other) {
        for (size_t i = 0; i < parts; ++i) part[i] += other.part[i];
    }
    ALWAYS_INLINE void add(const Lanes& other, float times) {
        for (size_t i = 0; i < parts; ++i) part[i] += other.part[i] * times;
    }
    ALWAYS_INLINE void add(const Lanes& other, const Lanes& gain, float times) {
        for (size_t i = 0; i < parts; ++i) part[i] += other.part[i] * gain.part[i] * times;
    }
};

template <size_t N>
Array<Lanes<N>> zeros(size_t size) {
    Array<Lanes<N>> out(size + 1);
    std::memset(static_cast<void*>(out.data()), 0, out.size() * sizeof(Lanes<N>));
    return out;
}

template <size_t N>
class Descent {
    using Vector = Lanes<N>;

public:
    Descent(const Design& design, const Problems& problems)
        : design_(design),
          problems_(problems),
          matrix_(design.matrix),
          rows_(matrix_.rows),
          weights_(zeros<N>(design.parts ? design.parts->columns : matrix_.columns)),
          lane_gain_(reinterpret_cast<const Vector*>(design.gain)) {
        for (size_t row = 0; row < rows_.size(); ++row) {
            Row& state = rows_[row];
            state = Row{};
            for (size_t lane = 0; lane < N; ++lane) {
                const size_t at = lane * rows_.size() + row;
                state.cost[lane] = problems.cost[at];
                state.own[lane] = problems.own[at];
                state.awake[lane] = 1;
                state.base[lane] = problems.base ? problems.base[at] : 0;
                state.trains |= uint16_t((state.cost[lane] != 0) << lane);
            }
        }
    }

    ALWAYS_INLINE Solution solve() {
        if (problems_.sums) start_from_sums();
        if (problems_.sums && design_.parts && problems_.steps == rows_.size()) rest_easy_rows();
        for (size_t step = 0; step < problems_.steps; ++step) {
            if (step + 1 < problems_.steps) expect(problems_.order[step + 1]);
            const float left = float(problems_.steps - step) / float(problems_.calming_steps + 1);
            visit(problems_.order[step], std::min(left, 1.0f));
        }
        if (problems_.sums) {
            add_to_sums();
        } else {
            if (design_.parts) weights_ = folded_parts();
            prune();
        }
        const size_t rows = rows_.size();
        Solution out{Array<float>(N * rows), Array<float>(N * rows)};
        for (size_t row = 0; row < rows; ++row) {
            Vector score = rows_[row].base;
            if (!problems_.sums && rows_[row].trains != (1 << N) - 1) {
                score.add(dot(entries_of(matrix_, row), weights_.data()), design_.scale[row]);
                score.add(bias_);
            }
            for (size_t lane = 0; lane < N; ++lane) {
                out.dual[lane * rows + row] = rows_[row].dual[lane];
                out.score[lane * rows + row] = score[lane];
            }
        }
        return out;
    }

private:
    struct Row {
        Vector cost, own, base, dual, square;
        Vector awake;     // 0 where the row sits out its next turn
        bool is_resting;  // in every lane that trains on it
        uint16_t trains;  // a bit for each lane
        bool is_measured;
    };

    struct Span {
        const int32_t* index;
        const float* value;  // null: ones
        size_t size;
    };

    static ALWAYS_INLINE Span entries_of(const SparseView& matrix, size_t row) {
        const int64_t first = matrix.start[row];
        return {matrix.index + first, matrix.value ? matrix.value + first : nullptr,
                size_t(matrix.start[row + 1] - first)};
    }

    ALWAYS_INLINE void expect(size_t row) const {
        for (size_t at = 0; at < sizeof(Row); at += 64)
            prefetch(reinterpret_cast<const char*>(&rows_[row]) + at);
        const Span entries = entries_of(matrix_, row);
        prefetch(entries.index);
        prefetch(entries.value);
    }

    ALWAYS_INLINE Span expanded(const Span& row) {
        const size_t size = spelled_.of(*design_.parts, row.index, row.value, row.size);
        return {spelled_.index.data(), spelled_.value.data(), size};
    }

    // Two sums, so that an addition needn't wait for the one before.
    static ALWAYS_INLINE Vector dot(const Span& row, const Vector* table) {
        Vector even{}, odd{};
        size_t e = 0;
        if (row.value)
            for (; e + 1 < row.size; e += 2) {
                even.add(table[row.index[e]], row.value[e]);
                odd.add(table[row.index[e + 1]], row.value[e + 1]);
            }
        else
            for (; e + 1 < row.size; e += 2) {
                even.add(table[row.index[e]]);
                odd.add(table[row.index[e + 1]]);
            }
        if (e < row.size) even.add(table[row.index[e]], row.value ? row.value[e] : 1);
        even.add(odd);
        return even;
    }

    ALWAYS_INLINE void measure(size_t row, const Span& entries) {
        Vector square{};
        if (design_.gain_by_lane)
            for (size_t e = 0; e < entries.size; ++e) {
                const float value = entries.value ? entries.value[e] : 1;
                square.add(lane_gain_[entries.index[e]], value * value);
            }
        Row& state = rows_[row];
        const float shared = design_.gain_by_lane ? 0 : design_.squares[row];
        const float scale = design_.scale[row] * design_.scale[row];
        for (size_t lane = 0; lane < N; ++lane) {
            state.own[lane] *= scale;
            state.square[lane] =
                (square[lane] + shared) * scale + state.own[lane] + problems_.bias_gain;
        }
        state.is_measured = true;
    }

    // The best dual for one row, given the others':
    //     dual -= (score - side + dual / 2C) / (square + 1 / 2C), but never past 0.
    // Multiplied through by 2C, a row that is held out keeps its 0 with no branch.
    ALWAYS_INLINE void visit(size_t row, float pace) {
        Row& state = rows_[row];
        if (!state.trains) return;
        if (std::exchange(state.is_resting, false)) {
            for (size_t lane = 0; lane < N; ++lane) state.awake[lane] = 1;
            return;
        }
        Span entries = entries_of(matrix_, row);
        if (design_.parts) entries = expanded(entries);
        if (!state.is_measured) measure(row, entries);
        Vector score = state.base, change;
        score.add(dot(entries, weights_.data()), design_.scale[row]);
        score.add(bias_);
        int changed = 0, is_awake = 0;
        const float enough = 1 - problems_.slack;
        for (size_t lane = 0; lane < N; ++lane) {
            const float side = std::copysign(1.0f, state.cost[lane]), dual = state.dual[lane];
            const int is_easy = (dual == 0) & (side * score[lane] > enough);
            const float twice =
                2 * std::fabs(state.cost[lane]) * state.awake[lane] * float(!is_easy);
            const float slope = twice * (score[lane] + state.own[lane] * dual - side) + dual;
            const float alpha = side * (dual - pace * slope / (twice * state.square[lane] + 1));
            state.dual[lane] = side * 0.5f * (alpha + std::fabs(alpha));
            change[lane] = state.dual[lane] - dual;
            changed |= change[lane] != 0;
            const int stays = !is_easy | (state.awake[lane] == 0);
            state.awake[lane] = float(stays);
            is_awake |= stays & (state.cost[lane] != 0);
        }
        state.is_resting = !is_awake;
        if (!changed) return;
        bias_.add(change, problems_.bias_gain);
        Vector scaled{};
        scaled.add(change, design_.scale[row]);
        spread(entries, scaled);
    }

    ALWAYS_INLINE void spread(const Span row, const Vector change) {
        Vector* const weights = weights_.data();
        const float* const gain = design_.gain;
        const Vector* const lane_gain = lane_gain_;
        if (design_.gain_by_lane)
            for (size_t e = 0; e < row.size; ++e)
                weights[row.index[e]].add(change, lane_gain[row.index[e]],
                                          row.value ? row.value[e] : 1);
        else
            for (size_t e = 0; e < row.size; ++e)
                weights[row.index[e]].add(change,
                                          gain[row.index[e]] * (row.value ? row.value[e] : 1));
    }

    ALWAYS_INLINE void start_from_sums() {
        const Vector* const sums = reinterpret_cast<const Vector*>(problems_.sums);
        for (size_t column = 0; column < matrix_.columns; ++column) {
            const int32_t own = int32_t(column);
            spread(design_.parts ? entries_of(*design_.parts, column) : Span{&own, nullptr, 1},
                   sums[column]);
        }
    }

    // In a single pass the weights move little, and a row is far cheaper to score by its words.
    ALWAYS_INLINE void rest_easy_rows() {
        const Array<Vector> folded = folded_parts();
        for (size_t row = 0; row < rows_.size(); ++row) {
            Row& state = rows_[row];
            Vector score = state.base;
            score.add(dot(entries_of(matrix_, row), folded.data()), design_.scale[row]);
            state.is_resting = true;
            for (size_t lane = 0; lane < N; ++lane)
                state.is_resting &= state.cost[lane] * score[lane] >=
                                    std::fabs(state.cost[lane]) * (1 - problems_.slack);
        }
    }

    ALWAYS_INLINE void add_to_sums() {
        Vector* const sums = reinterpret_cast<Vector*>(problems_.sums);
        for (size_t row = 0; row < rows_.size(); ++row) {
            Vector scaled{};
            scaled.add(rows_[row].dual, design_.scale[row]);
            int matters = 0;
            for (size_t lane = 0; lane < N; ++lane) matters |= scaled[lane] != 0;
            const Span entries = entries_of(matrix_, row);
            for (size_t e = 0; matters && e < entries.size; ++e)
                sums[entries.index[e]].add(scaled, entries.value ? entries.value[e] : 1);
        }
    }

    // From weights for the parts to weights for the matrix's own columns.
    ALWAYS_INLINE Array<Vector> folded_parts() const {
        Array<Vector> folded(matrix_.columns);
        for (size_t column = 0; column < matrix_.columns; ++column)
            folded[column] = dot(entries_of(*design_.parts, column), weights_.data());
        return folded;
    }

    ALWAYS_INLINE void prune() {
        if (design_.first_prunable >= matrix_.columns) return;
        struct Seen {
            uint16_t once, twice;
        };
        Array<Seen> seen(matrix_.columns, Seen{0, 0});
        for (size_t row = 0; row < rows_.size(); ++row) {
            const Span entries = entries_of(matrix_, row);
            const uint16_t trains = rows_[row].trains;
            for (size_t e = 0; e < entries.size; ++e) {
                Seen& column = seen[entries.index[e]];
                column.twice |= column.once & trains;
                column.once |= trains;
            }
        }
        for (size_t column = design_.first_prunable; column < matrix_.columns; ++column)
            for (size_t lane = 0; lane < N; ++lane)
                weights_[column][lane] *= float(seen[column].twice >> lane & 1);
    }

    const Design& design_;
    const Problems& problems_;
    const SparseView& matrix_;
    Array<Row> rows_;
    Array<Vector> weights_;  // with the gain multiplied in
    const Vector* lane_gain_;
    Vector bias_{};
    Spelled spelled_;
};

template <size_t N>
Solution solve(const Design& design, const Problems& problems, int vector_bits) {
    Descent<N> descent(design, problems);
    Solution out;
    vectorised([&] { out = descent.solve(); }, vector_bits);
    return out;
}

template <size_t N>
Array<float> ratios(const SparseView& by_column, const float* cost, const float* log_of,
                    const float* offset) {
    struct Sides {
        uint8_t is[2 * N];  // positive in each lane, then negative
    };
    const size_t rows = by_column.columns;
    Array<Sides> sides(rows);
    for (size_t row = 0; row < rows; ++row)
        for (size_t lane = 0; lane < N; ++lane) {
            sides[row].is[lane] = cost[lane * rows + row] > 0;
            sides[row].is[N + lane] = cost[lane * rows + row] < 0;
        }
    Array<float> out(by_column.rows * N);
    for (size_t column = 0; column < by_column.rows; ++column) {
        uint32_t counts[2 * N] = {};
        // Eight counts to a word, in runs that are too short to overflow a byte.
        for (int64_t e = by_column.start[column], end = by_column.start[column + 1]; e < end;) {
            uint64_t packed[N / 4] = {}, words[N / 4];
            for (const int64_t stop = std::min(end, e + 255); e < stop; ++e) {
                std::memcpy(words, &sides[by_column.index[e]], sizeof words);
                for (size_t i = 0; i < N / 4; ++i) packed[i] += words[i];
            }
            Sides run;
            std::memcpy(&run, packed, sizeof run);
            for (size_t i = 0; i < 2 * N; ++i) counts[i] += run.is[i];
        }
        for (size_t lane = 0; lane < N; ++lane) {
            const float ratio = log_of[counts[lane]] - log_of[counts[N + lane]] - offset[lane];
            out[column * N + lane] = ratio * ratio;
        }
    }
    return out;
}

}  // namespace

Solution descend(const Design& design, const Problems& problems, int vector_bits) {
    if (problems.lanes == 1) return solve<1>(design, problems, vector_bits);
    return problems.lanes == few_lanes ? solve<few_lanes>(design, problems, vector_bits)
                                       : solve<many_lanes>(design, problems, vector_bits);
}

Array<float> squared_ratios(const SparseView& by_column, size_t lanes, const float* cost,
                            const float* log_of, const float* offset) {
    return lanes == few_lanes ? ratios<few_lanes>(by_column, cost, log_of, offset)
                              : ratios<many_lanes>(by_column, cost, log_of, offset);
}

}  // namespace guileless
