  [[gnu::always_inline]] Status(Status&& other) noexcept : state_(other.state_.release()) {}
  Status& operator=(Status&& other) noexcept {
    state_ = std::move(other.state_);
    return *this;
  }
  [[gnu::always_inline]] ~Status() {
    if (State* state = state_.release()) Discard(state);
  }

 private:
  struct State;
  [[gnu::cold, gnu::noinline]] static void Discard(State* state) noexcept { delete state; }

 public:
