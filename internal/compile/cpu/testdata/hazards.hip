// Kernels that could mislead a rewrite that knows no types. Each has one block of 64
// threads, and is given the number 5 and the table {10, 20, 30, 40}. Every thread writes 1 if it is right.
#define KERNEL(name, ...) __global__ void name(int* out, int n, ##__VA_ARGS__)
#define EXPECT(condition) out[threadIdx.x] = (condition)
#define T int(threadIdx.x)
#define OPAQUE(value) ((value) + out[threadIdx.x])

KERNEL(assignment_through_a_conditional) { int a = 1, b = 2; (T % 2 ? a : b) = 7; __syncthreads(); EXPECT(a == (T % 2 ? 7 : 1)); }
KERNEL(address_of_a_conditional) { int a = OPAQUE(T), b = OPAQUE(9); int* p = &(a < b ? a : b); __syncthreads(); EXPECT(*p == min(T, 9)); }
KERNEL(address_of_an_assignment) { int a = 0; int* p = &(a += T); __syncthreads(); ++*p; __syncthreads(); EXPECT(a == T + 1); }
KERNEL(address_after_a_comma) { int a = T; int* p = &(out[T]++, a); __syncthreads(); ++*p; EXPECT(a == T + 1); }
KERNEL(pointer_to_a_local) { int sum = 0; int* p = &sum; __syncthreads(); *p += T; EXPECT(sum == T); }
KERNEL(bytes_of_a_local) { __syncthreads(); unsigned word = 0; auto* bytes = reinterpret_cast<char*>(&word); bytes[1] = T; EXPECT(word == T * 256); }
KERNEL(cast_to_a_reference) { int word = n; (short&)word = T; __syncthreads(); EXPECT(word == T); }
KERNEL(aligned_array) { alignas(16) float v[6]; *(float4*)v = make_float4(1, 2, T, 4); __syncthreads(); EXPECT((size_t)v % 16 == 0 && v[2] == T); }

using Reference = int&;
KERNEL(alias_of_a_reference) { __shared__ int s[64]; Reference own = s[T]; __syncthreads(); own = T; __syncthreads(); EXPECT(s[63 - T] == 63 - T); }
KERNEL(reference_in_a_block) { int a = 1; { Reference same = a; same += T; } __syncthreads(); EXPECT(a == 1 + T); }

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
KERNEL(declared_type) { float v = OPAQUE(1); __syncthreads(); EXPECT((same<decltype(v), float>)); }
KERNEL(initialiser_runs_once) {
  __shared__ int count;
  count = 0;
  __syncthreads();
  int ticket = atomicAdd(&count, 1);
  auto copy = ticket;
  __syncthreads();
  EXPECT(count == 64 && copy < 64);
}

struct Id { int v; __device__ Id(int n) : v(n + T) {} };
KERNEL(constructor_reads_the_thread) { Id id = n; __syncthreads(); EXPECT(id.v == n + T); }
struct Own { __device__ operator int() const { return T; } };
constexpr Own own;
KERNEL(conversion_reads_the_thread) { int t = own; __syncthreads(); EXPECT(t == T); }
struct Stack { int items[2]; int* top = items; };
KERNEL(object_points_into_itself) { Stack s; __syncthreads(); *s.top = T; EXPECT(s.items[0] == T); }
struct Keeper { int* p; __device__ Keeper(int& x) : p(&x) {} };
KERNEL(constructor_keeps_an_address) { int a = OPAQUE(T); Keeper k = a; __syncthreads(); *k.p += n; __syncthreads(); EXPECT(a == T + n); }
struct Binder { int& x; };
KERNEL(member_is_a_reference) { int a = OPAQUE(T); Binder b{a}; __syncthreads(); b.x += n; __syncthreads(); EXPECT(a == T + n); }
__device__ const int* address(const int& x) { return &x; }
KERNEL(function_returns_an_address) { int a = T; const int* p = address(a); __syncthreads(); a++; __syncthreads(); EXPECT(*p == T + 1); }
KERNEL(lambda_returns_an_address) {
  int a = T, *p;
  { auto abs = [](int& x) { return &x; }; p = abs(a); }
  __syncthreads();
  ++*p;
  __syncthreads();
  EXPECT(a == T + 1);
}
struct Total { int v; __device__ void add(int x) { v += x; } };
constexpr Total zero{};
KERNEL(method_changes_its_object) { auto total = zero; total.add(T); __syncthreads(); EXPECT(total.v == T); }
__device__ int counts(0);
KERNEL(variable_looks_like_a_function) {
  counts = 1;
  __syncthreads();
  int before = counts + T;
  __syncthreads();
  counts = 2;
  __syncthreads();
  EXPECT(before == 1 + T);
}

template <class Function> struct Finally { Function f; __device__ ~Finally() { f(); } };
template <class Function> __device__ Finally<Function> finally(Function f) { return {f}; }
KERNEL(destructor_changes_a_variable) {
  int v = OPAQUE(T);
  for (int i = 0; i < 3; i++) {
    __syncthreads();
    auto guard = finally([&] { v += 10; });
    v += 1;
  }
  EXPECT(v == T + 33);
}

template <int Value> __device__ void fill(int* s) { s[T] = Value; }
template <int A, int B, int C> __device__ int middle() { return B; }
KERNEL(comparison_in_template_arguments) {
  __shared__ int s[64];
  const int W = 16;
  fill<W < 32 ? W : 32>(s);
  __syncthreads();
  EXPECT((s[63 - T] == middle<1, W, 3>()));
}

KERNEL(names_mean_nothing) {
  __shared__ int s[64];
  int sum = 0, n_diatomics = 400 * n;
  for (int i = 0; i < n_diatomics; i++) {
    s[T] = i;
    __syncthreads();
    sum += s[63 - T];
    __syncthreads();
  }
  EXPECT(sum == 1999000);
}

KERNEL(volatile_condition) {
  __shared__ volatile int tile;
  int passes = 0;
  tile = 0;
  __syncthreads();
  while (tile < 2000) {
    passes += T;
    __syncthreads();
    if (T == 0) tile = tile + 1;
    __syncthreads();
  }
  EXPECT(passes == 2000 * T);
}

KERNEL(division_after_a_return) { if (OPAQUE(n) == 5) { EXPECT(1); return; } int q = 1 / (n - 5); __syncthreads(); EXPECT(q); }

struct Table { int items[4]; };
struct View { const int* items; };
struct Random { mutable int state[4]; __device__ int next() const { return ++state[0]; } };
KERNEL(pointer_into_a_parameter, Table table) { const int* p = &table.items[OPAQUE(T % 4)]; __syncthreads(); EXPECT(*p == 10 + T % 4 * 10); }
KERNEL(view_into_a_parameter, Table table) { View v = {table.items + T % 2}; __syncthreads(); EXPECT(v.items[1] == 20 + T % 2 * 10); }
KERNEL(cast_changes_a_parameter, Table table) { ((unsigned*)table.items)[0] += T; __syncthreads(); EXPECT(table.items[0] == 10 + T); }
KERNEL(mutable_parameter, Random random) { int first = random.next(); __syncthreads(); EXPECT(first == 11 && random.next() == 12); }

KERNEL(constant_reads_the_thread) { const int t = own; __syncthreads(); EXPECT(t == T); }
KERNEL(cast_drops_const) { int a = OPAQUE(T); int* p = &const_cast<int&>(a); __syncthreads(); ++*p; __syncthreads(); EXPECT(a == T + 1); }
template <class Value> __device__ void set(Value to, int x) { to = x; }
KERNEL(explicit_reference_argument) { int a = 0; set<Reference>(a, T); __syncthreads(); EXPECT(a == T); }

__device__ int max(int x) { return x + T; }
KERNEL(overload_reads_the_thread) { int a = max(n); __syncthreads(); EXPECT(a == n + T); }

__device__ int thread() { return T; }
struct Traits { using Index = int; };
KERNEL(braces_after_a_struct_key) { struct Total total{thread()}; __syncthreads(); EXPECT(total.v == T); }
KERNEL(braces_after_typename) { typename Traits::Index t{thread()}; __syncthreads(); EXPECT(t == T); }

struct Larger { __device__ const int& operator()(const int& a, const int& b) const { return a < b ? b : a; } };
KERNEL(result_refers_to_an_argument) { Larger larger; int v = __shfl_xor(T, 1); EXPECT((n ? larger(v + 100, n + 1) : 0) == (T ^ 1) + 100); }
struct Lanes {
  static constexpr __device__ int size() { return 2; }
  __device__ int sum(int v) { return v + __shfl_xor(v, 1); }
};
KERNEL(constant_call_after_a_condition) {
  __shared__ int s[sizeof n ? Lanes::size() : 1];
  out[T] = same<char[sizeof n ? Lanes::size() : 1], char[2]>;
  if constexpr (sizeof s > 1 && Lanes::size() == 2) EXPECT(Lanes().sum(out[T]) == 2);
}

template <int Size> struct Warp {
  static constexpr __device__ int times(int factor) { return Size * factor; }
  __device__ int sum(int v) { return v + __shfl_xor(v, 1); }
};
KERNEL(constant_call_with_arguments) {
  const int size = sizeof n ? Warp<2>::times(2) : 1;
  EXPECT((same<char[size], char[sizeof n && Warp<1>::times(1) ? Warp<2>::times(2) : 1]> && Warp<2>().sum(1) == 2));
}
KERNEL(constant_lambda) {
  constexpr auto twice = [](int x) { return 2 * x; };
  auto sum_to = [=](int x) { int sum = 0; while (x) sum += x > 1 ? twice(x--) : x--; return sum; };
  constexpr int six = twice(3), eleven = sum_to(3);
  __syncthreads();
  EXPECT(__shfl_xor(six, 1) == 6 && eleven == 11 && sum_to(n) == 29);
}

KERNEL(case_in_a_loop) {
  int i = 0, count = 0;
  switch (n % 2) {
    case 0: do { count++;
    case 1: count += __any(1); } while (++i < 3);
  }
  atomicAdd(out + T, count == 5);
}
KERNEL(goto_into_a_loop) {
  int count = 0;
  if (n) goto middle;
  while (count < 4) {
    count++;
  middle:
    count += __any(1);
  }
  atomicAdd(out + T, count == 5);
}
