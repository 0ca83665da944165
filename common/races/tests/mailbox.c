/* A program with a lost wake-up, which almost always ends well when it runs on its own. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static atomic_bool has_mail;

static void *send_mail(void *arg)
{
    has_mail = true;
    pthread_cond_signal(&changed);
    return arg;
}

int main(void)
{
    pthread_t sender;
    pthread_create(&sender, NULL, send_mail, NULL);
    pthread_mutex_lock(&lock);
    while (!has_mail)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    return pthread_join(sender, NULL);
}
