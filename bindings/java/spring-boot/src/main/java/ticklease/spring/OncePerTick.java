package ticklease.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs each tick of a {@code @Scheduled} method on one replica. The schedule and its zone are those
 * of that annotation. The method takes no argument, or the {@link ticklease.Tick}.
 *
 * <p>Each text may have placeholders. A duration has a unit, as in {@code 90s}, {@code 1h30m} or
 * {@code PT5M}. An option that is left out, or empty, has the default of {@link
 * ticklease.JobOptions}.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface OncePerTick {
  /**
   * The job's name in the store. The default is the bean's name, a dot and the method's name, so
   * renaming either makes a new job.
   */
  String name() default "";

  /** How often one tick may be granted. The default is 1: at most once. */
  int attempts() default -1;

  /** The wait before a failed tick's second attempt. It doubles for each further one. */
  String retryDelay() default "";

  /** How long after its time an unclaimed tick is still owed. It replaces {@link #late}. */
  String catchUp() default "";

  /**
   * How long after its time a tick can be claimed. The default is 1 h for cron, and otherwise no
   * limit.
   */
  String late() default "";

  /** Whether a checkpoint passes only between the runs of one tick. */
  boolean checkpointPerTick() default false;

  /** How many entries the history keeps, up to 10,000. The default is 20, and 0 keeps none. */
  int history() default -1;

  /**
   * A semaphore's name and its number of permits, such as {@code exports=3}. Each run holds one
   * permit, so at most that many of the jobs that name it run at once, on all replicas together.
   */
  String limit() default "";

  /** Whether a job that is new to the store takes the current tick, and not only the next. */
  boolean runOnStart() default false;

  /** Moves the ticks of a fixed rate or delay this much later. */
  String offset() default "";

  /** Takes the offset from a fixed hash of the job's name. */
  boolean spread() default false;

  /** How long the work may go on after a shutdown has begun. The default is 10 s. */
  String grace() default "";

  /** How long a dead replica keeps the job. Work may run longer. The default is 30 s. */
  String ttl() default "";

  /** Ends a run's lease after this long, so that hung work cannot keep the job. */
  String maxHold() default "";

  /** What listings show of a run. */
  String label() default "";
}
