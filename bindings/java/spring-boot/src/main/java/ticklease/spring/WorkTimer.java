package ticklease.spring;

import ticklease.Tick;
import ticklease.Work;

/** Times a job's runs. Its users need not have Micrometer's meters on the class path. */
interface WorkTimer {
  Work<Tick, Exception> timed(String job, Work<Tick, Exception> work);
}
