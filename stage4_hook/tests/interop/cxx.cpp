// Usage: cxx NAME WORKERS. C++'s exceptions and the waits of its standard library, on fibers.
#include <barrier>
#include <condition_variable>
#include <err.h>
#include <functional>
#include <future>
#include <latch>
#include <mutex>
#include <semaphore>
#include <shared_mutex>
#include <thread>
#include <vector>
#include <weft/fiber.h>

#define CHECK(condition) ((condition) ? (void)0 : errx(1, "C++: line %d: %s", __LINE__, #condition))

using namespace std::chrono_literals;

constexpr int FIBERS = 8;

static void nap()
{
    std::this_thread::sleep_for(2ms);
}

// Runs task(0), task(1) and so on, each on a fiber, and waits for them.
static void together(const std::function<void(int)> &task)
{
    std::function<void()> calls[FIBERS];
    std::vector<weft_fiber *> fibers;
    for (int i = 0; i < FIBERS; i++) {
        calls[i] = [&task, i] { task(i); };
        auto run = [](void *call) { (*static_cast<std::function<void()> *>(call))(); };
        fibers.push_back(weft_spawn(run, &calls[i]));
    }
    for (weft_fiber *fiber : fibers)
        weft_join(fiber);
}

struct SleepsWhileUnwinding {
    ~SleepsWhileUnwinding()
    {
        nap();
        CHECK(std::uncaught_exceptions() == 1);
    }
};

static void check_exceptions()
{
    together([](int own) {
        CHECK(!std::current_exception());
        try {
            try {
                SleepsWhileUnwinding guard;
                throw std::to_string(own);
            } catch (const std::string &caught) {
                nap();
                CHECK(caught == std::to_string(own) && std::uncaught_exceptions() == 0);
                throw;
            }
        } catch (const std::string &again) {
            CHECK(again == std::to_string(own));
        }
    });
}

template <class Mutex> static void check_mutex()
{
    Mutex mutex;
    int total = 0;
    together([&](int) {
        std::lock_guard lock(mutex);
        int before = total;
        nap();
        total = before + 1;
    });
    CHECK(total == FIBERS);
}

static void check_waits()
{
    std::mutex mutex;
    std::condition_variable changed;
    std::promise<int> promise;
    std::shared_future<int> future = promise.get_future();
    std::latch latch(FIBERS);
    std::barrier barrier(FIBERS);
    std::binary_semaphore semaphore(1);
    std::atomic<int> flag = 0;
    int turn = FIBERS - 1;
    CHECK(future.wait_for(1ms) == std::future_status::timeout);

    together([&](int own) {
        std::unique_lock lock(mutex);
        CHECK(changed.wait_for(lock, 30s, [&] { return turn == own; }));
        turn--;
        lock.unlock();
        changed.notify_all();

        if (own == 0)
            std::thread([&] { promise.set_value(7); }).join();
        CHECK(future.get() == 7);
        latch.arrive_and_wait();
        if (own == 0) {
            nap();
            flag = 1;
            flag.notify_all();
        }
        flag.wait(0);
        barrier.arrive_and_wait();
        CHECK(semaphore.try_acquire_for(30s));
        nap();
        semaphore.release();
    });
    CHECK(std::async(std::launch::async, [] { return 8; }).get() == 8);
}

// The first initialiser of each throws, so a fiber that was waiting has to run its own.
static void check_initialisers()
{
    std::once_flag once;
    std::atomic<int> once_runs = 0, static_runs = 0, failures = 0;
    auto initialise = [](std::atomic<int> &runs) {
        nap();
        if (++runs == 1)
            throw 1;
        return 42;
    };
    together([&](int) {
        try {
            static int value = initialise(static_runs);
            CHECK(value == 42);
        } catch (int) {
            failures++;
        }
    });
    together([&](int own) {
        int ran = -1;
        try {
            std::call_once(once, [&, own] { ran = own, initialise(once_runs); });
        } catch (int) {
            failures++;
        }
        CHECK(ran == -1 || ran == own);
    });
    CHECK(once_runs == 2 && static_runs == 2 && failures == 2);
}

static void check_all(void *)
{
    check_initialisers(); // first, while the program itself has started no thread
    check_exceptions();
    check_mutex<std::mutex>();
    check_mutex<std::recursive_mutex>();
    check_mutex<std::timed_mutex>();
    check_mutex<std::shared_mutex>();
    check_waits();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: cxx NAME WORKERS");
    try {
        throw 5;
    } catch (int) {
        CHECK(weft_run(std::stoi(argv[2]), check_all, nullptr) == 0);
        CHECK(std::current_exception());
    }
    printf("%-12s exceptions, locks, waits and initialisers, with workers: %s\n", argv[1], argv[2]);
}
