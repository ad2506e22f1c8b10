// The standard library's containers.
#include <array>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

struct Point { int x, y; };

int main() {
  std::vector<int> numbers{3, 1, 4}, none;
  std::vector<std::vector<float>> rows{{1.5f}, {2.5f, 3.5f}};
  std::vector<bool> flags{true, false, true};
  std::string text = "short", long_text(40, 'x');
  std::vector<std::string> words{"one", "two"};
  std::string_view view = "viewed";
  std::array<int, 3> fixed{7, 8, 9};
  std::deque<int> queue{2, 3};
  queue.push_front(1);
  std::list<int> chain{5, 6};
  std::set<int> keys{9, 4, 6, 1, 7};
  std::map<std::string, Point> places{{"home", {1, 2}}, {"away", {3, 4}}};
  std::unordered_map<int, double> halves{{1, 0.5}};
  std::pair<int, char> pair{1, 'c'};
  std::tuple<int, double, char> triple{1, 2.5, 'z'};
  std::optional<int> some = 5, missing;
  auto owned = std::make_unique<Point>(Point{5, 6});
  auto shared = std::make_shared<Point>(Point{7, 8});
  std::weak_ptr<Point> weak = shared;
  std::shared_ptr<int> empty;
  return numbers.size() != 3; // @stop
}
